"""Reads the topics from their start. A bookmark for each partition tells what is stored already."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Coroutine
from contextlib import AsyncExitStack, suppress
from operator import attrgetter
from typing import Any

from aiokafka import ConsumerRecord

from segue.engine import Options
from segue.schemas import (
    BadEvent,
)
from segue.schemas.decode import UNREADABLE
from segue.stream import BrokerError, follow
from segue.stream.limits import Refusal
from segue.stream.processor import Postponed
from segue.stream.settings import Settings
from segue.stream.wire import Wire
from segue.web.desk.board import Board, DeskFull
from segue.web.kafka.outputs import OutputReader
from segue.web.kafka.sessions import NO_ROOM
from segue.web.kafka.speech import SpeechReader
from segue.web.settings import Kafka

# While it catches up, a follower lets requests through this often.
TURN_SECONDS = 0.02
# A stream that started this recently may not have its first segment yet.
RECENT_SECONDS = 120
RETRY_SECONDS = 2.0


async def followers(
    board: Board, kafka: Kafka, options: Options, stack: AsyncExitStack
) -> list[Coroutine[Any, Any, None]]:
    """Connect, and return the loops that keep the board up to date."""
    follower, connection = Follower(board, kafka, options), kafka.connection
    segments = await stack.enter_async_context(follow(connection, kafka.segments))
    speech = await stack.enter_async_context(follow(connection, kafka.input, from_start=kafka.history))
    # Earlier segments come first: they say which streams are still worth showing.
    async with follow(connection, kafka.segments, from_start=True, to_end=True) as earlier:
        await follower.read(earlier)

    async def extra(topic: str) -> None:
        try:
            from_start = kafka.history or topic != kafka.scores
            async with follow(connection, topic, from_start=from_start) as records:
                await follower.read(records)
        except BrokerError as error:
            logging.getLogger(__name__).warning("The page does without %s: %s", topic, error)

    topics = (kafka.scores, kafka.boundaries, kafka.hints, kafka.summaries)
    return [follower.read(segments), follower.read(speech), *map(extra, topics)]


class Follower:
    def __init__(self, board: Board, kafka: Kafka, options: Options) -> None:
        self._board = board
        self._kafka = kafka
        self._wire = Wire(Settings(), kafka.connection)
        since = time.time() - RECENT_SECONDS
        self._speech = SpeechReader(board, options, since)
        self._outputs = OutputReader(board, since)
        self._bookmarks = board.store.bookmarks()
        self._crowded_until = 0.0

    async def read(self, records: AsyncIterator[ConsumerRecord]) -> None:
        turn_started = time.monotonic()
        async for record in records:
            if time.monotonic() - turn_started > TURN_SECONDS:
                await asyncio.sleep(0.001)
                turn_started = time.monotonic()
            if not self._board.has_room() and time.monotonic() > self._crowded_until:
                await self._make_room()
            key, value = await self._unwrapped(record)
            # The worker reports what cannot be read, in its dead letters.
            with suppress(BadEvent, *UNREADABLE):
                if isinstance(value, Refusal):
                    continue
                if record.topic == self._kafka.input:
                    self._speech.hear(record, key, value, self._is_new(record))
                elif self._is_new(record):
                    self._outputs.show(value or b"", record.timestamp / 1000)

    async def _unwrapped(self, record: ConsumerRecord) -> tuple[str, bytes | Refusal | None]:
        while True:
            try:
                return self._wire.read(record)
            except Postponed:
                await asyncio.sleep(RETRY_SECONDS)

    def _is_new(self, record: ConsumerRecord) -> bool:
        """A topic that was made again has old offsets, but later times."""
        partition = f"{self._kafka.connection.bootstrap}/{record.topic}/{record.partition}"
        offset, timestamp = self._bookmarks.get(partition, (-1, 0))
        if record.offset <= offset and record.timestamp <= timestamp:
            return False
        self._bookmarks[partition] = bookmark = (record.offset, max(timestamp, record.timestamp))
        self._board.store.save_bookmark(partition, *bookmark)
        return True

    async def _make_room(self) -> None:
        """Ended copies go first, and then the earliest speech of the longest open stream. Kafka has both."""
        with suppress(DeskFull):
            await self._board.need_room()
            return
        unedited = (record for record in self._outputs.latest.values() if not record.edits)
        for record in sorted(unedited, key=attrgetter("words"), reverse=True):
            if self._board.store.drop_speech(record):
                self._board.note(record, NO_ROOM)
                self._board.touch(record)
                self._board.commit()
                return
        self._crowded_until = time.monotonic() + RETRY_SECONDS
