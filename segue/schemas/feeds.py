"""Messages of live feeds, as input events."""

import re
from collections.abc import Mapping
from typing import Any

import msgspec

from segue.schemas import vendors
from segue.schemas.decode import EVENT_TYPES, UNREADABLE, convert_event, decode_usual, parse_json
from segue.schemas.errors import BadEvent, BadSnapshot
from segue.schemas.feed_headers import START_OPTIONS, header_text, is_another_use, labels, start_from_headers
from segue.schemas.feed_state import FeedState
from segue.schemas.formats import FEED_FORMATS, check_format
from segue.schemas.inputs import End, InputEvent, Start, Tick, Utterance, Word
from segue.schemas.read.captions import cue_events
from segue.schemas.read.damage import Damage
from segue.schemas.read.records import find_records, is_foreign, is_record, record_events, with_own_names
from segue.schemas.read.youtube import is_json3, json3_cues
from segue.schemas.vendors.failures import failure

FORMAT_VERSION = 1
MAX_NAME_LENGTH = 256
_ENVELOPE_KEYS = ("payload", "data", "message", "event", "result", "response", "TranscriptEvent")
_MAX_ENVELOPES = 3
# Fields that Segue's own events lack, and that change what a message with a `text` means.
_FOREIGN_FIELD = re.compile(
    rb'"(?:(?:start|end|speaker)[^"]|is_?[fFpP]|Is[FP]|dur|begin|words"|user_id|message_type|time|name")'
)
# These two know their messages by fields that an event may have too.
_LOOSE_VENDORS = ("whisper", "vosk")
_own_fields = msgspec.json.Decoder(
    msgspec.defstruct(
        "OwnFields",
        [(name, msgspec.Raw, None) for name in ("type", *Word.__struct_fields__)],
        forbid_unknown_fields=True,
        gc=False,
    )
).decode


class FeedDecoder:
    """Decodes the messages of many streams, and keeps what a vendor's format needs between messages.

    With no `source_format`, each message is recognised from its content. Segue's own `start`, `break`,
    `tick` and `end` can be mixed into any vendor's feed.
    """

    def __init__(self, source_format: str | None = None) -> None:
        check_format(source_format, FEED_FORMATS)
        self._source_format = source_format
        self._expects_events = source_format in (None, "events", "json")
        self._states: dict[str, FeedState] = {}

    def decode(
        self, payload: bytes, stream: str = "", headers: Mapping[str, bytes] | None = None
    ) -> list[InputEvent]:
        """Read one message. `stream` is used where the message names none. Raises `BadEvent`."""
        if self._expects_events:
            try:
                event = decode_usual(payload)
            except UNREADABLE:
                pass
            else:
                # Vosk and Whisper also have a `text`, but no `start`, and their times are in an array.
                if type(event) is Word or (
                    type(event) is Utterance and (event.start is not None or payload.find(b"[") < 0)
                ):
                    if self._source_format != "events" and _has_foreign_field(payload):
                        return self._convert(parse_json(payload), stream, headers or {}, _LOOSE_VENDORS)
                    if not headers:
                        if not event.stream:
                            event.stream = stream
                        return [event]
                    event.stream = event.stream or header_text(headers, "stream") or stream
                    return [*self._opening(event.stream, headers), event]
        return self.convert(parse_json(payload.removeprefix(b"\xef\xbb\xbf")), stream, headers)

    def convert(
        self, message: Any, stream: str = "", headers: Mapping[str, bytes] | None = None
    ) -> list[InputEvent]:
        """As `decode`, for a message that is already parsed."""
        return self._convert(message, stream, headers or {}, ())

    def finish(self) -> list[InputEvent]:
        """The speech that waits for another message, such as the last word of a feed of fragments."""
        return [event for stream, state in self._states.items() for event in vendors.finish(stream, state)]

    def foreign_lines(self, document: Any) -> list[Any] | None:
        """The lines of a JSON document that has other names for their fields, and is no vendor's."""
        records = find_records(document) if self._expects_events and self._source_format != "events" else None
        if records is None:
            return None
        if isinstance(document, list):
            foreign = is_foreign(records[0]) and vendors.recognise(records[0], None, None) in (
                None,
                *_LOOSE_VENDORS,
            )
            return records if foreign else None
        if document.get("type") in EVENT_TYPES or ("text" in document and "start" in document):
            return None
        vendor = vendors.recognise(document, None, None)
        mistaken = vendor == "whisper" and records is document.get("segments") and is_foreign(records[0])
        return records if vendor is None or mistaken else None

    def snapshot(self, stream: str) -> bytes:
        """What is remembered of a stream; empty if nothing."""
        state = self._states.get(stream)
        return b"" if state is None else bytes([FORMAT_VERSION]) + msgspec.msgpack.encode(state)

    def restore(self, stream: str, snapshot: bytes) -> None:
        """Take up a stream from `snapshot`."""
        self.forget(stream)
        if not snapshot:
            return
        if snapshot[0] != FORMAT_VERSION:
            raise BadSnapshot(f"the feed's snapshot is not of format version {FORMAT_VERSION}")
        try:
            self._states[stream] = msgspec.msgpack.decode(snapshot[1:], type=FeedState)
        except msgspec.DecodeError as error:
            raise BadSnapshot(f"the feed's snapshot is damaged: {error}") from error

    def forget(self, stream: str) -> None:
        """Drop what is remembered of a stream."""
        self._states.pop(stream, None)

    def _convert(
        self, message: Any, stream: str, headers: Mapping[str, bytes], ruled_out: tuple[str, ...]
    ) -> list[InputEvent]:
        if not isinstance(message, dict):
            raise BadEvent("this JSON is no transcript: a message must be a JSON object")
        key, stream, outermost = stream, header_text(headers, "stream") or stream, message
        for _ in range(_MAX_ENVELOPES + 1):
            stream = _named_stream(message) or stream
            if (events := self._read(message, stream, headers, ruled_out)) is not None:
                # A caller that keeps snapshots learns from the events which other stream's has changed.
                return events if events or stream == key else [Tick(0.0, stream=stream)]
            inner = next((key for key in _ENVELOPE_KEYS if isinstance(message.get(key), dict)), None)
            if inner is None:
                break
            message = message[inner]
        if not self._expects_events:
            raise BadEvent(f"this is not a message of the format {self._source_format}")
        field = f"`type` is none of {', '.join(EVENT_TYPES)}" if "type" in message else "`text` is missing"
        keys = ", ".join(
            [key for key in outermost if key.isascii() and key.isidentifier() and len(key) < 30][:5]
        )
        raise BadEvent(
            f"{field}, so this seems to be JSON of another kind{f' (its keys: {keys})' * bool(keys)}: "
            f"give each line a `text` and a `start`, or use a known format ({', '.join(FEED_FORMATS)})"
        )

    def _read(
        self, message: dict[str, Any], stream: str, headers: Mapping[str, bytes], ruled_out: tuple[str, ...]
    ) -> list[InputEvent] | None:
        """A message's events, or None if it is of no known format."""
        if self._source_format == "events":
            return self._own(convert_event(message), stream, headers)
        if message.get("type") in EVENT_TYPES:
            spoken = message["type"] in ("utterance", "word")
            return self._own(convert_event(with_own_names(message) if spoken else message), stream, headers)
        if (error := failure(message)) is not None:
            raise error
        if (events := self._document(message, stream)) is not None:
            return [*self._opening(stream, headers), *events]
        state = self._states.get(stream)
        named = None if self._expects_events else self._source_format
        vendor = vendors.recognise(message, named, state.vendor if state else None)
        if vendor is not None and vendor not in ruled_out:
            return self._vendors(vendor, message, stream, headers)
        if self._expects_events and ("text" in message or is_record(message)):
            return self._own(convert_event(with_own_names(message)), stream, headers)
        return None

    def _document(self, message: dict[str, Any], stream: str) -> list[InputEvent] | None:
        if self._expects_events and is_json3(message):
            return cue_events(json3_cues(message), stream)
        if (records := self.foreign_lines(message)) is None:
            return None
        damage = Damage()
        events = record_events([(None, record) for record in records], stream, damage)
        damage.report()
        return events

    def _own(self, event: InputEvent, stream: str, headers: Mapping[str, bytes]) -> list[InputEvent]:
        event.stream = stream
        if isinstance(event, End):
            state = self._states.pop(stream, None)
            return [*(() if state is None else vendors.finish(stream, state)), event]
        if not isinstance(event, Start):
            return [*self._opening(stream, headers), event]
        start = start_from_headers(headers, event) if headers else event
        state = self._states.get(stream)
        resent = state is not None and start.session is not None and start.session == state.session
        if not resent:
            self._states[stream] = FeedState(started=True, session=start.session, labels=labels(headers))
        return [start]

    def _vendors(
        self, vendor: str, message: dict[str, Any], stream: str, headers: Mapping[str, bytes]
    ) -> list[InputEvent]:
        if not stream:
            raise BadEvent("a vendor's message names no stream: give it a key, or a `stream` header")
        before = self._states.get(stream)
        opening = self._opening(stream, headers)
        state = self._states.get(stream) or FeedState()
        try:
            events = vendors.read(vendor, message, stream, state)
        except BadEvent:
            # The `start` goes with this message, so the next one has to bring it again.
            self.forget(stream)
            if before is not None:
                self._states[stream] = before
            raise
        self._states[stream] = state
        return opening + events

    def _opening(self, stream: str, headers: Mapping[str, bytes]) -> list[InputEvent]:
        """A `start` from the headers: on a stream's first message that has any, and for a new use of it."""
        if START_OPTIONS.isdisjoint(headers):
            return []
        state = self._states.get(stream)
        same_session = (
            state is not None and state.started and header_text(headers, "session") in ("", state.session)
        )
        if state is not None and same_session and not is_another_use(headers, state.labels):
            return []
        start = start_from_headers(headers, Start(stream=stream))
        self._states[stream] = FeedState(started=True, session=start.session, labels=labels(headers))
        return [start]


def _has_foreign_field(payload: bytes) -> bool:
    try:
        # This is the usual case, and takes a third of the time that the search does.
        _own_fields(payload)
    except UNREADABLE:
        return _FOREIGN_FIELD.search(payload) is not None
    return False


def _named_stream(message: dict[str, Any]) -> str | None:
    stream = message.get("stream", "")
    if not isinstance(stream, str) or len(stream) > MAX_NAME_LENGTH:
        raise BadEvent(f"Expected a `str` of at most {MAX_NAME_LENGTH} characters - at `$.stream`")
    return stream
