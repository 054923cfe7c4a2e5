"""Keeps the board up to date with the streams of a Kafka cluster.

Speech and each type of output come from topics of their own, in no common order. The topics are read from
their start after each restart, and a bookmark for each partition tells what is stored already.
"""

import asyncio
import logging
import time
from collections import deque
from collections.abc import AsyncIterator, Coroutine
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Any

import msgspec
from aiokafka import ConsumerRecord

from segue.engine import Options
from segue.engine.opening import repeats_start
from segue.engine.scribe import Scribe
from segue.schemas import (
    BadEvent,
    Boundary,
    Break,
    End,
    Hint,
    InputEvent,
    Line,
    Score,
    Segment,
    Speaker,
    Speech,
    Start,
    Summary,
)
from segue.schemas.decode import UNREADABLE
from segue.schemas.feeds import FeedDecoder
from segue.schemas.words import split_words
from segue.stream import BrokerError, follow
from segue.stream.limits import Limits, Refusal, decode
from segue.stream.processor import Postponed
from segue.stream.records import session_name
from segue.stream.settings import Settings
from segue.stream.wire import Wire
from segue.web.desk.board import MAX_SPEAKERS, Board, DeskFull
from segue.web.desk.record import Record
from segue.web.settings import Kafka

MAX_STREAMS = 20_000
MAX_EARLY_OUTPUTS = 5000
# While it catches up, a follower lets requests through this often.
TURN_SECONDS = 0.02
# A stream that started this recently may not have its first segment yet.
RECENT_SECONDS = 120
SHORTEST_IDLE_SECONDS = 0.5
RETRY_SECONDS = 2.0
_MAX_RECORD_BYTES = Limits().max_event_bytes
_NO_ROOM = "The server is out of room, and has dropped some of this transcript."
Output = Segment | Boundary | Score | Hint | Summary


@dataclass
class _Speech:
    """One session of a stream's input, as the scribe counts it."""

    first_seen: bool
    """Whether the stream may have begun before the first record that was read."""
    start: Start | None = None
    session: str | None = None
    record: Record | None = None
    replayed: bool = False
    shift: int = 0
    """What to add to the scribe's offsets."""
    words: int = 0
    sent: float = 0.0
    names: list[Speaker] = field(default_factory=list)
    """The `speaker` events that came before the first line."""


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
        self._scribe = Scribe(options)
        self._wire = Wire(Settings(), kafka.connection)
        self._decoder = FeedDecoder()
        self._since = time.time() - RECENT_SECONDS
        self._crowded_until = 0.0
        self._bookmarks = board.store.bookmarks()
        self._speech: dict[str, _Speech] = {}
        self._latest: dict[str, Record] = {}
        self._early: deque[Output] = deque(maxlen=MAX_EARLY_OUTPUTS)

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
                    self._hear(record, key, value, self._is_new(record))
                elif self._is_new(record):
                    self._show(_output(value or b""), record.timestamp / 1000)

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
        unedited = (record for record in self._latest.values() if not record.edits)
        for record in sorted(unedited, key=attrgetter("words"), reverse=True):
            if self._board.store.drop_speech(record):
                self._board.note(record, _NO_ROOM)
                self._board.touch(record)
                self._board.commit()
                return
        self._crowded_until = time.monotonic() + RETRY_SECONDS

    def _show(self, output: Output, sent: float) -> None:
        record = self._latest.get(output.stream)
        if record is None or record.deleted or record.session != output.session or _begins(output):
            records = self._records(output.stream)
            named = (known for known in records if known.session == output.session)
            record = next((known for known in named if not (_begins(output) and known.current)), None)
            if isinstance(output, Segment):
                record = record or self._begin(output, records)
                record.heard_at = record.heard_at if record.current else min(record.heard_at, sent)
                _remember(self._latest, output.stream, record)
        if record is not None:
            if isinstance(output, Segment) and output.last:
                record.heard_at = sent
            self._board.add(record, output)
        elif sent >= self._since:
            # Its session's first segment may still be on its way.
            self._early.append(output)

    def _begin(self, segment: Segment, records: list[Record]) -> Record:
        """The record of a session that has had no segment. Its speech may have come first."""
        waiting = [known for known in reversed(records) if known.session is None]
        record = next((known for known in waiting if known.speech_session == segment.session), None)
        record = record or next((known for known in waiting if known.first_time == segment.start), None)
        record = record or self._board.create(segment.stream, "kafka")
        record.session = segment.session
        for earlier in records:
            if earlier.open and earlier.id < record.id:
                self._board.interrupt(earlier, "The worker began another session before this one ended.")
        for _ in range(len(self._early)):
            output = self._early.popleft()
            if (output.stream, output.session) == (segment.stream, segment.session):
                self._board.add(record, output)
            else:
                self._early.append(output)
        return record

    def _hear(self, message: ConsumerRecord, key: str, value: bytes | None, is_new: bool) -> None:
        position, sent = session_name(message), message.timestamp / 1000
        events = decode(self._decoder, value, key, dict(message.headers), _MAX_RECORD_BYTES)
        for event in events:
            stream = event.stream
            speech = self._speech.get(stream) or _Speech(first_seen=True)
            if isinstance(event, Speech) and self._was_closed(stream, speech, sent):
                self._take(End(stream=stream), speech, position, sent, is_new)
                speech = _Speech(first_seen=False, start=speech.start)
            # Headers give a `start` to the first record that is read, wherever that is.
            unsure = speech.first_seen and speech.session is None and len(events) > 1 and event is events[0]
            speech = self._take(event, speech, position, sent, is_new)
            speech.first_seen = speech.first_seen or unsure
            if forgotten := _remember(self._speech, stream, speech):
                self._decoder.forget(forgotten)
                self._scribe.forget(forgotten)

    def _was_closed(self, stream: str, speech: _Speech, sent: float) -> bool:
        """Whether the worker has closed the session for its silence, which the input does not show."""
        record = speech.record
        if (
            record is None
            or record.open
            or record.current is None
            or sent - speech.sent < SHORTEST_IDLE_SECONDS
        ):
            return False
        words = speech.words + speech.shift + len(split_words(self._scribe.partial(stream)))
        return words >= (record.current.end_offset or 0)

    def _take(self, event: InputEvent, speech: _Speech, position: str, sent: float, is_new: bool) -> _Speech:
        """Store what one event adds. Returns the session that is open after it."""
        stream = event.stream
        opens = isinstance(event, Start) and not (
            stream in self._scribe.streams
            and repeats_start(event, speech.start, getattr(speech.start, "session", None) or "")
        )
        for line in self._scribe.process([event], [position]):
            self._add_line(line, speech, sent, is_new)
        if (record := speech.record) is not None and is_new:
            if isinstance(event, Speaker) or (isinstance(event, Break) and event.title):
                self._board.add(record, event)
            self._board.hear(record, self._scribe.partial(stream), min(sent, time.time()))
        speech.sent = sent
        if isinstance(event, End):
            if record is not None and record.current is None:
                # No worker may be running. If one is, its first segment opens the record again.
                record.open = False
            return _Speech(first_seen=False)
        if isinstance(event, Start) and opens:
            return _Speech(first_seen=False, start=event, sent=sent)
        if isinstance(event, Speaker) and record is None and len(speech.names) < MAX_SPEAKERS:
            speech.names.append(event)
        return speech

    def _add_line(self, line: Line, speech: _Speech, sent: float, is_new: bool) -> None:
        if speech.record is None and (speech.session is None or is_new):
            speech.record = self._record_for(line, speech, sent, is_new)
        speech.session, speech.replayed = line.session, speech.replayed or not is_new
        speech.words += line.words - line.replaces
        if (record := speech.record) is None or not is_new:
            return
        line = msgspec.structs.replace(
            line, offset=line.offset + speech.shift, session=record.session or line.session
        )
        if not self._board.has_room(overdraft=True):
            self._board.note(record, _NO_ROOM)
        elif line.offset >= 0:
            self._board.add(record, line)

    def _record_for(self, line: Line, speech: _Speech, sent: float, is_new: bool) -> Record | None:
        records = self._records(line.stream)
        if not is_new:
            return next((known for known in records if known.speech_session == line.session), None)
        silent = [known for known in reversed(records) if not known.words]
        record = next((known for known in silent if known.session == line.session), None)
        if record is None and line.offset == 0:
            # After an idle close, the worker names the session differently.
            record = next(
                (
                    known
                    for known in silent
                    if known.first_time == line.start and (known.open or line.start is not None)
                ),
                None,
            )
        running = [known for known in records if known.open or sent <= known.heard_at]
        if record is None and speech.first_seen and running:
            record = running[-1]
            # If what came before was read again, it is all stored, and nothing is missing in between.
            record.aligned = record.aligned and speech.replayed and record.words > 0
            speech.shift = record.words - line.offset
        elif record is None and sent >= self._since:
            record = self._board.create(line.stream, "kafka")
        if record is not None:
            record.start = record.start or speech.start
            record.speech_session = None if speech.shift else line.session
            for named in speech.names:
                self._board.add(record, named)
        return record

    def _records(self, stream: str) -> list[Record]:
        return [record for record in self._board.sessions(stream) if record.source == "kafka"]


def _begins(output: Output) -> bool:
    return isinstance(output, Segment) and (output.index, output.status) == (0, "open")


def _output(value: bytes) -> Output:
    fields = msgspec.json.decode(value)
    if isinstance(fields, dict) and isinstance(fields.get("metadata"), str):
        # Avro has no type for any object, so it carries one as JSON.
        fields["metadata"] = msgspec.json.decode(fields["metadata"])
    output: Output = msgspec.convert(fields, Output)
    return output


def _remember(latest: dict[str, Any], stream: str, value: object) -> str | None:
    """Returns the stream that is forgotten to make room, if one is."""
    latest.pop(stream, None)
    latest[stream] = value
    if len(latest) <= MAX_STREAMS:
        return None
    del latest[oldest := next(iter(latest))]
    return oldest
