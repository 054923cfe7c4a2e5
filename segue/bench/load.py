"""Segue under load: many streams, long streams, and cold starts."""

import gc
from collections.abc import Iterator, Sequence
from itertools import takewhile
from statistics import median
from typing import NamedTuple

from segue.bench.speech import (
    MEETINGS,
    METHODS,
    NEWSCASTS,
    EventKind,
    Reel,
    Setup,
    Spoken,
    options_of,
    take_turns,
    words_in,
)
from segue.bench.timing import event_files, resident_bytes, run_command, run_segment, timed
from segue.engine import Options, snapshot
from segue.library import Engine
from segue.schemas import InputEvent, Utterance
from segue.schemas.inputs import Profile

STREAMS = 10_000
EVENTS_PER_CALL = 2048
HOUR = 3600
# Enough for a stream's buffers to have filled.
WARM_WORDS = 5000
PAST_THE_DELAY_WORDS = 150
LEAD_IN_WORDS = 15
TIMED_WORDS = 35
# A method whose streams hold more than this in all gets fewer of them.
MOST_STATE_BYTES = 2**30
COLD_RUNS = 3


class Crowd(NamedTuple):
    words_per_second: float
    open_streams: int
    speaking: int
    stream_bytes: float
    snapshot_bytes: float


def _feed(engine: Engine, events: Sequence[InputEvent], per_call: int = EVENTS_PER_CALL) -> float:
    """Words per CPU-second."""
    calls = [events[first : first + per_call] for first in range(0, len(events), per_call)]
    _, seconds = timed(lambda: sum(len(engine.process(call)) for call in calls))
    return words_in(events) / seconds


def _reel(setup: Setup, profile: Profile = "meeting") -> Reel:
    return Reel(setup.documents(NEWSCASTS) if profile == "news" else setup.documents(*MEETINGS))


def _warm_engine(options: Options, reel: Reel) -> Engine:
    """An engine whose lazy parts have loaded."""
    engine = Engine(options)
    engine.process(take_turns([reel.play(STREAMS, "utterance")], PAST_THE_DELAY_WORDS))
    engine.finish()
    return engine


def lone_stream(setup: Setup, method: str, kind: EventKind) -> tuple[float, float]:
    """Words per CPU-second of one stream: in large calls, as from a file, and an event a call, as live."""
    reel, words = _reel(setup), setup.scaled(METHODS[method][1] / 3)
    engine, stream = _warm_engine(options_of(method), reel), reel.play(0, kind)
    # Nothing is scored until the first delay has passed.
    engine.process(take_turns([stream], PAST_THE_DELAY_WORDS))
    return _feed(engine, take_turns([stream], words)), _feed(
        engine, take_turns([stream], min(words // 3, 10_000) + 1), 1
    )


def crowd(setup: Setup, method: str, kind: EventKind, profile: Profile = "meeting") -> Crowd:
    """Many streams in mid-flow. Playing each from its start would be slow, so they start from snapshots."""
    reel, words = _reel(setup, profile), setup.scaled(METHODS[method][1])
    engine = _warm_engine(options_of(method, profile), reel)
    starts = list(_mid_flow(engine, reel.play(STREAMS, kind), min(WARM_WORDS, words)))
    snapshot_bytes = sum(len(data) for data, _ in starts) / len(starts)
    count = min(setup.scaled(STREAMS), int(MOST_STATE_BYTES / snapshot_bytes))
    speaking = min(count, max(1, words // (LEAD_IN_WORDS + TIMED_WORDS)))
    streams = [reel.play(number, kind, starts[number % len(starts)][1]) for number in range(speaking)]
    lead_in, events = (take_turns(streams, speaking * each) for each in (LEAD_IN_WORDS, TIMED_WORDS))
    # The waiting events are the benchmark's own, and the collector should not charge Segue for them.
    gc.freeze()

    before = resident_bytes()
    for number in range(count):
        stored = snapshot.unpack(starts[number % len(starts)][0])
        assert isinstance(stored, snapshot.Unpacked)
        stored.memory.transcript.stream = str(number)
        engine.restore(snapshot.pack(stored))
    # A restored stream's first words fill the encoder's caches.
    _feed(engine, lead_in)
    speed = _feed(engine, events)
    return Crowd(speed, count, speaking, (resident_bytes() - before) / count, snapshot_bytes)


def _mid_flow(engine: Engine, stream: Spoken, words: int) -> Iterator[tuple[bytes, float]]:
    """Snapshots from the second half of a stream, each with its clock."""
    engine.process(take_turns([stream], words // 2 + 1))
    (name,) = engine.streams
    for _ in range(max(1, words // 100)):
        engine.process(take_turns([stream], 50))
        yield engine.snapshot(name), engine.clock(name)
    engine.forget(name)


def start_up(method: str) -> float:
    """The CPU-seconds of `segue segment` on next to nothing."""
    events = [Utterance(f"Hello number {number}.") for number in range(3)]
    with event_files(events) as paths:
        return min(run_segment(options_of(method), paths).cpu for _ in range(1 if method == "m3seg" else 2))


def through_cli(setup: Setup, method: str, kind: EventKind, many: bool, overhead: float) -> tuple[float, int]:
    """Words per CPU-second after start-up, and the number of streams, which interleave in one file."""
    reel, words = _reel(setup), setup.scaled(METHODS[method][1] / (1 if many else 3))
    count = min(setup.scaled(STREAMS), words // 3 + 1) if many else 1
    events = take_turns([reel.play(number, kind) for number in range(count)], words)
    with event_files(events) as paths:
        seconds = run_segment(options_of(method), paths).cpu - overhead
    return words_in(events) / seconds if seconds > 0 else float("nan"), count


def _hours(reel: Reel, hours: float) -> list[InputEvent]:
    speech = takewhile(lambda event: (event.start or 0) < hours * HOUR, reel.play(0, "utterance"))
    return [*speech]


def long_stream(setup: Setup, method: str) -> float:
    """The cost of a word in one 10-hour stream, over its cost in ten 1-hour streams of the same speech."""
    reel = _reel(setup)
    events = _hours(reel, 10 * setup.scale)
    step = -(-len(events) // 10)
    whole, hourly = (_warm_engine(options_of(method), reel) for _ in range(2))
    costs = {whole: 0.0, hourly: 0.0}
    for hour, first in enumerate(range(0, len(events), step)):
        # They take turns to go first, since they share the process's caches and the machine's moods.
        for engine in (whole, hourly) if hour % 2 else (hourly, whole):
            costs[engine] += 1 / _feed(engine, events[first : first + step])
        hourly.forget("0")
    return costs[whole] / costs[hourly]


def cold_start(setup: Setup, method: str | None) -> float:
    """Wall-clock seconds of `segue segment` on an hour's transcript, or with no method of `segue --help`."""
    if method is None:
        return median(run_command("--help").wall for _ in range(COLD_RUNS))
    with event_files(_hours(_reel(setup), setup.scale)) as paths:
        return median(run_segment(options_of(method), paths).wall for _ in range(COLD_RUNS))
