"""The promises that every method keeps."""

import random

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from segue import Boundary, End, Engine, Options, Segment, Utterance
from segue.schemas import Score
from tests.speech import STORIES, messy_stream, newscast

METHODS = {
    "fused": Options(),
    "fused-fast": Options(model="fast"),
    "bilstm": Options(method="bilstm"),
    "m3seg": Options(method="m3seg"),
}
seeds = given(seed=st.integers(0, 10**6))
quick = settings(max_examples=5, deadline=None, derandomize=True, database=None)
pytestmark = pytest.mark.parametrize("options", METHODS.values(), ids=METHODS)


def run(options, *batches):
    engine = Engine(options, scores=True)
    return [output for batch in batches for output in engine.process(batch)]


def in_random_batches(events, rng):
    cuts = sorted(rng.sample(range(len(events)), rng.randint(1, len(events) // 2)))
    return [events[first:end] for first, end in zip([0, *cuts], [*cuts, len(events)], strict=True)]


@quick
@seeds
def test_any_batching_gives_the_same_output(options, seed):
    events = messy_stream("a", seed)
    whole = run(options, events)
    assert any(isinstance(output, Score) for output in whole)
    assert run(options, *([event] for event in events)) == whole
    assert run(options, *in_random_batches(events, random.Random(seed))) == whole


@quick
@seeds
def test_neighbours_change_no_bit_of_a_stream(options, seed):
    rng = random.Random(seed)
    streams = {name: messy_stream(name, seed + number, 3)[:-1] for number, name in enumerate("abcde")}
    turns = [name for name, events in streams.items() for _ in events]
    rng.shuffle(turns)
    remaining = {name: iter(events) for name, events in streams.items()}
    together = Engine(options, scores=True)
    mixed = [next(remaining[name]) for name in turns]
    outputs = [output for batch in in_random_batches(mixed, rng) for output in together.process(batch)]
    for name, events in streams.items():
        alone = Engine(options, scores=True)
        assert alone.process(events) == [output for output in outputs if output.stream == name]
        assert alone.snapshot(name) == together.snapshot(name)


@quick
@seeds
def test_a_restore_at_every_point_gives_the_same_output(options, seed):
    events = messy_stream("a", seed, 3)
    outputs, snapshot = [], None
    for event in events:
        engine = Engine(options, scores=True)
        if snapshot:
            engine.restore(snapshot)
        outputs += engine.process([event])
        snapshot = engine.snapshot("a") if "a" in engine.streams else None
    assert outputs == run(options, events)


@quick
@seeds
def test_no_word_past_the_delay_changes_a_decision(options, seed):
    """Not even the later words of the very event that forces the decision."""
    options = msgspec.structs.replace(options, delay=10)
    sentences = [text.split() for story in random.Random(seed).sample(STORIES, 3) for text in story]
    changed_from = random.Random(seed).randrange(60, 200)

    def scores(change):
        events, offset = [], 0
        for words in sentences:
            said = [
                change(word) if number >= changed_from else word for number, word in enumerate(words, offset)
            ]
            events.append(Utterance(" ".join(said), offset * 0.4, (offset + len(words)) * 0.4))
            offset += len(words)
        outputs = run(options, [*events, End()])
        return [
            output
            for output in outputs
            if isinstance(output, Score | Boundary) and output.time + 10 < changed_from * 0.4
        ]

    original = scores(str)
    assert original
    assert scores(lambda word: "violin" + word[-1]) == original


@pytest.mark.parametrize("seconds_a_line", [5, 0], ids=["running clock", "stalled clock"])
def test_memory_is_bounded(options, seconds_a_line):
    engine, sizes = Engine(options), []
    texts = [text for story in STORIES for text in story]
    for first in range(0, 1500, 300):
        engine.process(
            Utterance(f"{texts[n % len(texts)]} item{n}", n * seconds_a_line, (n + 1) * seconds_a_line, id=n)
            for n in range(first, first + 300)
        )
        sizes.append(len(engine.snapshot("")))
    assert sizes[-1] < 1.15 * max(sizes[1:3])
    assert max(sizes) <= (48 if options.method == "fused" else 100) * 1024


@quick
@seeds
def test_segments_tile_the_stream_and_follow_the_boundaries(options, seed):
    outputs = run(options, messy_stream("a", seed, 6))
    boundaries = [output for output in outputs if isinstance(output, Boundary)]
    segments = [output for output in outputs if isinstance(output, Segment)]
    closed = segments[1::2]
    if len(segments) % 2:
        # The stream ended on a break.
        assert (closed[-1].index, closed[-1].end) == (segments[-1].index, segments[-1].end)
        closed[-1] = segments.pop()
    assert [(segment.index, segment.status) for segment in segments] == [
        (index, status) for index in range(len(boundaries) + 1) for status in ("open", "closed")
    ]
    assert [segment.last for segment in closed] == [False] * len(boundaries) + [True]
    edges = [(boundary.time, boundary.offset) for boundary in boundaries]
    assert [(segment.start, segment.offset) for segment in closed[1:]] == edges
    for before, boundary in zip(closed, boundaries, strict=False):
        assert before.end_offset == boundary.offset
        if boundary.time is not None:
            assert before.start <= before.speech_end <= before.end <= boundary.time
            assert before.end == boundary.time or boundary.reason == "break"
    times = [time for time, _ in edges if time is not None]
    assert times == sorted(times)
    assert len({output.id for output in boundaries + segments}) == len(boundaries + segments)


def test_the_first_event_past_the_delay_forces_the_decision(options):
    engine = Engine(msgspec.structs.replace(options, profile="news"), scores=True)
    reached, rated = 0.0, 0
    for event in newscast().events()[:-1]:
        for output in engine.process([event]):
            if isinstance(output, Score):
                assert reached <= output.time + 20
                rated += 1
        reached = event.end
    assert rated > 20
