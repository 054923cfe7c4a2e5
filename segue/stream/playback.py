"""Plays recorded events as they were spoken, several recordings together."""

import asyncio
import heapq
import time
from collections.abc import Iterable, Iterator
from operator import itemgetter

from segue.schemas import InputEvent, Speech, Tick
from segue.schemas.words import WORDS_PER_SECOND, split_words
from segue.stream.client import Publisher

# A recogniser's clock that steps back by more than this has been reset.
RESET_SECONDS = 20.0
EVENTS_PER_BATCH = 512


def timed(events: Iterable[InputEvent]) -> Iterator[tuple[float, InputEvent]]:
    """Each event with the second at which a recogniser would send it, from its stream's first word."""
    clocks: dict[str, tuple[float, float | None]] = {}
    latest = 0.0
    for event in events:
        played, heard = clocks.get(event.stream, (latest, None))
        reached = event.time if isinstance(event, Tick) else None
        if isinstance(event, Speech):
            spoken = len(split_words(event.text)) / WORDS_PER_SECOND
            reached = event.end if event.end is not None or event.start is None else event.start + spoken
            if reached is None and event.final:
                played += spoken
            elif heard is None:
                heard = event.start
        if reached is not None:
            if heard is None or reached < heard - RESET_SECONDS:
                heard = reached
            played, heard = played + max(0.0, reached - heard), max(heard, reached)
        clocks[event.stream] = (played, heard)
        latest = max(latest, played)
        yield latest, event


async def play(publisher: Publisher, recordings: Iterable[Iterable[InputEvent]], speed: float) -> int:
    """Publish recordings at `speed` times real time, or at once if that is 0. Returns how many events."""
    started, count = time.monotonic(), 0
    for second, event in heapq.merge(*map(timed, recordings), key=itemgetter(0)):
        wait = started + second / speed - time.monotonic() if speed else 0
        if wait > 0 or count % EVENTS_PER_BATCH == 0:
            await asyncio.sleep(wait)
        await publisher.publish([event])
        count += 1
    return count
