"""Measures real `segue serve` processes through a real broker. Linux only, for the CPU times."""

import asyncio
import os
import random
import time
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, count, zip_longest
from operator import itemgetter
from pathlib import Path

import msgspec
import numpy as np

from segue.bench.speech import EventKind
from segue.bench.workers import Workers, running_workers
from segue.corpora.documents import Document
from segue.corpora.feeds import word_events
from segue.engine import Options
from segue.library import Engine
from segue.schemas import End, InputEvent, Speech, Utterance, Word
from segue.schemas.words import WORDS_PER_SECOND, split_words
from segue.stream import Publisher, follow
from segue.stream.playback import timed

LIBRARY_BATCH = 4096
# Before the clock starts, each stream has spoken for longer than the delay, so decisions are falling.
LEAD_IN_SECONDS = 25.0
LONGEST_OUTAGE_SECONDS = 40.0
LONGEST_RUN_SECONDS = 600
# Enough to fill a stream's buffers, and so its snapshot.
FILLING_SECONDS = 600.0
# A worker saves every stream once its input has paused for five seconds.
SAVING_SECONDS = 12.0


@dataclass(frozen=True)
class Throughput:
    """A backlog, from its arrival to the receipt of its last output."""

    events: int
    words: int
    seconds: float
    worker_cpu_seconds: float
    other_cpu_seconds: float
    """All that the machine did beside the workers and this process: on a quiet one, the broker's share."""
    library_cpu_seconds: float | None
    """`Engine.process` on the same events, already decoded."""

    @property
    def words_per_cpu_second(self) -> float:
        return self.words / self.worker_cpu_seconds

    @property
    def events_per_cpu_second(self) -> float:
        return self.events / self.worker_cpu_seconds


@dataclass(frozen=True)
class Latency:
    """Seconds from sending a deciding event to receiving its boundary, committed."""

    boundaries: int
    median: float
    p99: float
    worker_cpu_share: float
    resumed_after: float
    """Seconds from `kill -9` and a restart to the first boundary decided by later speech."""


@dataclass(frozen=True)
class Steady:
    """Streams at their own pace, with full buffers."""

    worker_cpu_share: float
    state_per_input_byte: float


def steady(
    bootstrap: str, documents: Sequence[Document], *, model: str, streams: int, seconds: float
) -> Steady:
    """Play utterances in real time for `seconds`, with default settings."""
    phases = random.Random(0)
    timeline: list[tuple[float, InputEvent]] = []
    for excerpt in _excerpts(
        documents, "utterance", streams, int((FILLING_SECONDS + seconds) * 1.5 * WORDS_PER_SECOND)
    ):
        phase = phases.random() - FILLING_SECONDS
        timeline += [(second + phase, event) for second, event in timed(excerpt) if second + phase < seconds]
    timeline.sort(key=itemgetter(0))
    lead_in = [event for second, event in timeline if second < 0]
    live = timeline[len(lead_in) :]

    async def measure() -> Steady:
        async with (
            asyncio.timeout(LONGEST_RUN_SECONDS + seconds),
            running_workers(bootstrap, 1, {"model": model, "profile": documents[0].profile}) as group,
            Publisher(group.connection, group.settings.input) as publisher,
        ):
            await group.deliver_at_once(lead_in)
            await group.until_metric("segue_records_total", len(lead_in))
            await asyncio.sleep(SAVING_SECONDS)
            state = await group.metric("segue_state_bytes_total")
            started, cpu = time.monotonic(), group.cpu_seconds()
            for second, event in live:
                await asyncio.sleep(started + second - time.monotonic())
                await publisher.publish([event])
            cpu, state = group.cpu_seconds() - cpu, await group.metric("segue_state_bytes_total") - state
            return Steady(cpu / seconds, state / sum(len(msgspec.json.encode(event)) for _, event in live))

    return asyncio.run(measure())


def throughput(
    bootstrap: str,
    documents: Sequence[Document],
    *,
    model: str = "fast",
    method: str = "fused",
    kind: EventKind = "word",
    streams: int = 100,
    words: int = 400_000,
    workers: int = 1,
    library: bool = True,
) -> Throughput:
    """Drain a backlog of about `words` words, interleaved over `streams` streams, with default settings."""
    excerpts = _excerpts(documents, kind, streams, words // streams)
    ended: list[list[InputEvent]] = [[*excerpt, End(stream=excerpt[0].stream)] for excerpt in excerpts]
    events = [event for event in chain.from_iterable(zip_longest(*ended)) if event is not None]
    flags = {"model": model, "method": method, "profile": documents[0].profile}
    library_cpu = _library_cpu_seconds(msgspec.convert(flags, Options), events) if library else None
    spoken = sum(len(split_words(event.text)) for event in chain.from_iterable(excerpts))

    async def measure() -> Throughput:
        async with (
            asyncio.timeout(LONGEST_RUN_SECONDS),
            running_workers(bootstrap, workers, flags) as group,
            follow(group.connection, group.settings.segments) as segments,
        ):
            await group.deliver_at_once(events)
            started, worker_cpu, other_cpu = time.monotonic(), group.cpu_seconds(), _others_cpu_seconds()
            open_streams = streams
            while open_streams:
                open_streams -= b'"last":true' in (await anext(segments)).value
            seconds, worker_cpu = time.monotonic() - started, group.cpu_seconds() - worker_cpu
            other_cpu = _others_cpu_seconds() - other_cpu - worker_cpu
            return Throughput(len(events), spoken, seconds, worker_cpu, other_cpu, library_cpu)

    return asyncio.run(measure())


def latency(
    bootstrap: str,
    documents: Sequence[Document],
    *,
    model: str = "default",
    streams: int = 1000,
    seconds: float = 30,
) -> Latency:
    """Play word events in real time for `seconds`, then kill the worker and start another."""
    span = LEAD_IN_SECONDS + seconds + LONGEST_OUTAGE_SECONDS
    phases = random.Random(0)
    timeline: list[tuple[float, InputEvent]] = []
    for excerpt in _excerpts(documents, "word", streams, int(1.5 * span * WORDS_PER_SECOND)):
        phase = phases.random() - LEAD_IN_SECONDS
        timeline += [(second + phase, event) for second, event in timed(excerpt)]
    timeline.sort(key=itemgetter(0))
    # Short chapters give more samples, and more commits. A tick has no deciding event to time.
    flags = {"model": model, "profile": "news", "granularity": "fine", "quiet-after": "off"}

    async def measure() -> Latency:
        async with asyncio.timeout(LONGEST_RUN_SECONDS), running_workers(bootstrap, 1, flags) as group:
            return await _play(group, timeline, seconds)

    return asyncio.run(measure())


async def _play(group: Workers, timeline: list[tuple[float, InputEvent]], seconds: float) -> Latency:
    sent_at: dict[tuple[str, int], float] = {}
    offsets: dict[str, int] = {}
    samples: list[tuple[float, float]] = []

    def advance(event: InputEvent) -> tuple[str, int]:
        spoken = len(split_words(event.text)) if isinstance(event, Speech) else 0
        offsets[event.stream] = offsets.get(event.stream, 0) + spoken
        return event.stream, offsets[event.stream]

    async def send(started: float) -> None:
        async with Publisher(group.connection, group.settings.input) as publisher:
            for second, event in timeline[len(lead_in) :]:
                if (wait := started + second - time.monotonic()) > 0:
                    await asyncio.sleep(wait)
                sent_at.setdefault(advance(event), time.monotonic())
                await publisher.publish([event])

    async def receive() -> None:
        async with follow(group.connection, group.settings.boundaries) as boundaries:
            async for record in boundaries:
                boundary = msgspec.json.decode(record.value)
                if sent := sent_at.get((boundary["stream"], boundary["decided_offset"])):
                    samples.append((sent, time.monotonic()))

    lead_in = [event for second, event in timeline if second < 0]
    for event in lead_in:
        advance(event)
    await group.deliver_at_once(lead_in)
    await group.until_metric("segue_records_total", len(lead_in))
    async with asyncio.TaskGroup() as tasks:
        started, cpu = time.monotonic() + 1, group.cpu_seconds()
        running = [tasks.create_task(receive()), tasks.create_task(send(started))]
        await asyncio.sleep(started + seconds - time.monotonic())
        waits = [received - sent for sent, received in samples] or [float("nan")]
        share, boundaries = (group.cpu_seconds() - cpu) / seconds, len(samples)
        killed_at = time.monotonic()
        group.kill_and_restart()
        while not (resumed := [received for sent, received in samples if sent > killed_at]):
            if running[1].done():
                resumed = [float("inf")]
                break
            await asyncio.sleep(0.1)
        for task in running:
            task.cancel()
    median, p99 = np.percentile(waits, [50, 99]).tolist()
    return Latency(boundaries, median, p99, share, resumed[0] - killed_at)


def _excerpts(
    documents: Sequence[Document], kind: EventKind, streams: int, words: int
) -> list[list[Utterance | Word]]:
    """For each stream, `words` words from a place of its own in the documents."""
    feeds = [word_events(document) if kind == "word" else document.events() for document in documents]
    speech = [
        event for event in chain.from_iterable(feeds) if isinstance(event, Speech) and event.text.strip()
    ]
    places = random.Random(0)
    excerpts = []
    for number in range(streams):
        excerpt, left, first = [], words, places.randrange(len(speech))
        for index in count(first):
            event = speech[index % len(speech)]
            excerpt.append(msgspec.structs.replace(event, stream=f"stream-{number}"))
            if (left := left - len(split_words(event.text))) <= 0:
                break
        excerpts.append(excerpt)
    return excerpts


def _library_cpu_seconds(options: Options, events: list[InputEvent]) -> float:
    engine = Engine(options)
    started = time.process_time()
    for first in range(0, len(events), LIBRARY_BATCH):
        engine.process(events[first : first + LIBRARY_BATCH])
    return time.process_time() - started


def _others_cpu_seconds() -> float:
    user, nice, system, _, _, interrupts, soft_interrupts = map(
        int, Path("/proc/stat").read_text().split()[1:8]
    )
    return (user + nice + system + interrupts + soft_interrupts) / os.sysconf(
        "SC_CLK_TCK"
    ) - time.process_time()
