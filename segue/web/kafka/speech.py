"""The input topic, as the transcripts of the sessions that a worker makes of it."""

import time
from dataclasses import dataclass, field

import msgspec
from aiokafka import ConsumerRecord

from segue.engine import Options
from segue.engine.opening import repeats_start
from segue.engine.scribe import Scribe
from segue.schemas import (
    Break,
    End,
    InputEvent,
    Line,
    Speaker,
    Speech,
    Start,
)
from segue.schemas.feeds import FeedDecoder
from segue.schemas.words import split_words
from segue.stream.limits import Limits, decode
from segue.stream.records import session_name
from segue.web.desk.board import MAX_SPEAKERS, Board
from segue.web.desk.record import Record
from segue.web.kafka.sessions import NO_ROOM, copies, remember

SHORTEST_IDLE_SECONDS = 0.5
_MAX_RECORD_BYTES = Limits().max_event_bytes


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


class SpeechReader:
    """Speech from before `since` counts only for a session that has a record."""

    def __init__(self, board: Board, options: Options, since: float) -> None:
        self._board = board
        self._since = since
        self._scribe = Scribe(options)
        self._decoder = FeedDecoder()
        self._speech: dict[str, _Speech] = {}

    def hear(self, message: ConsumerRecord, key: str, value: bytes | None, is_new: bool) -> None:
        """A record that is not new is stored already, and is read only to count what follows it."""
        position, sent = session_name(message), message.timestamp / 1000
        for event in decode(self._decoder, value, key, dict(message.headers), _MAX_RECORD_BYTES):
            stream = event.stream
            speech = self._speech.get(stream) or _Speech(first_seen=True)
            if isinstance(event, Speech) and self._was_closed(stream, speech, sent):
                self._take(End(stream=stream), speech, position, sent, is_new)
                speech = _Speech(first_seen=False, start=speech.start)
            # Headers give a `start` to the first record that is read, wherever that is.
            unsure = speech.first_seen and speech.session is None and bool(message.headers)
            speech = self._take(event, speech, position, sent, is_new)
            speech.first_seen = speech.first_seen or (unsure and isinstance(event, Start))
            if forgotten := remember(self._speech, stream, speech):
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
            self._board.note(record, NO_ROOM)
        elif line.offset >= 0:
            self._board.add(record, line)

    def _record_for(self, line: Line, speech: _Speech, sent: float, is_new: bool) -> Record | None:
        records = copies(self._board, line.stream)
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
