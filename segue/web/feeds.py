"""Streams that reach the board by themselves: Kafka's, and the demo's."""

import asyncio
import time
from collections.abc import AsyncIterator, Coroutine
from contextlib import AsyncExitStack, suppress
from typing import Any

import msgspec
from aiokafka import ConsumerRecord

from segue.demo import Script, paced
from segue.schemas import BadEvent, Score, Segment
from segue.schemas.feeds import FeedDecoder
from segue.stream import follow
from segue.stream.records import session_name
from segue.web.board import MAX_STREAMS, Board
from segue.web.hub import Hub
from segue.web.settings import Kafka

# While it catches up, a follower lets requests through this often.
RECORDS_PER_TURN = 500
# A stream that started this recently may not have its first segment yet.
RECENT_SECONDS = 120
_output = msgspec.json.Decoder(Segment | Score).decode


async def play(hub: Hub, script: Script, speed: float) -> None:
    hub.claim(script.stream, script)
    for wait, event in paced(script, speed):
        await asyncio.sleep(wait)
        await hub.process([event])


async def followers(board: Board, kafka: Kafka, stack: AsyncExitStack) -> list[Coroutine[Any, Any, None]]:
    """Connect, and return the loops that keep the board up to date."""
    started = time.time()
    segments = await stack.enter_async_context(follow(kafka.connection, kafka.segments))
    speech = await stack.enter_async_context(
        follow(kafka.connection, kafka.input, kafka.scores, from_start=kafka.history)
    )
    # Earlier segments come first: they say which streams are still worth showing.
    async with follow(kafka.connection, kafka.segments, from_start=True, to_end=True) as earlier:
        await _follow(board, earlier, kafka.input, 0)
    return [
        _follow(board, segments, kafka.input, 0),
        _follow(board, speech, kafka.input, started - RECENT_SECONDS),
    ]


async def _follow(
    board: Board, records: AsyncIterator[ConsumerRecord], input_topic: str, since: float
) -> None:
    """Records from before `since` count only for the streams that are on the board."""
    decoder = FeedDecoder()
    known: dict[str, None] = {}
    async for record in records:
        if record.offset % RECORDS_PER_TURN == 0:
            await asyncio.sleep(0)
        recent = record.timestamp / 1000 >= since
        # The worker reports what cannot be read, in its dead letters.
        with suppress(BadEvent, msgspec.DecodeError, UnicodeError):
            if record.topic != input_topic:
                output = _output(record.value or b"")
                if recent or output.stream in board.views:
                    board.show([output])
                continue
            key = (record.key or b"").decode()
            events = decoder.decode(record.value or b"", key, dict(record.headers))
            for event in events:
                if event.stream and (recent or event.stream in board.views):
                    board.hear(event, session_name(record))
            stream = events[0].stream if events else key
            known.pop(stream, None)
            known[stream] = None
            if len(known) > MAX_STREAMS:
                decoder.forget(oldest := next(iter(known)))
                del known[oldest]
