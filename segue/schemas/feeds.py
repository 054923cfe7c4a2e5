"""Messages of live feeds, as input events."""

from collections.abc import Mapping
from typing import Any

import msgspec

from segue.schemas.decode import EVENT_TYPES, UNREADABLE, convert_event, decode_usual, parse_json
from segue.schemas.errors import BadEvent, BadSnapshot
from segue.schemas.feed_headers import START_OPTIONS, header_text, start_from_headers
from segue.schemas.feed_state import FeedState
from segue.schemas.formats import FEED_FORMATS, check_format
from segue.schemas.inputs import End, InputEvent, Start, Tick, Utterance, Word

FORMAT_VERSION = 1
MAX_NAME_LENGTH = 256
_ENVELOPE_KEYS = ("payload", "data", "message", "event", "result", "response", "TranscriptEvent")
_MAX_ENVELOPES = 3


class FeedDecoder:
    """Decodes the messages of many streams, and keeps what a vendor's format needs between messages.

    With no `source_format`, each message is recognised from its content. Segue's own `start`, `break`,
    `tick` and `end` can be mixed into any vendor's feed.
    """

    def __init__(self, source_format: str | None = None) -> None:
        check_format(source_format, FEED_FORMATS)
        self._source_format = source_format
        self._expects_events = source_format in (None, "events")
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
        if not isinstance(message, dict):
            raise BadEvent("a message must be a JSON object")
        headers = headers or {}
        key, stream = stream, header_text(headers, "stream") or stream
        for _ in range(_MAX_ENVELOPES + 1):
            stream = _named_stream(message) or stream
            if (source_format := self._recognise(message, stream)) == "events":
                return self._own(convert_event(message), stream, headers)
            if source_format is not None:
                events = self._vendors(source_format, message, stream, headers)
                # A caller that keeps snapshots learns from the events which other stream's has changed.
                return events if events or stream == key else [Tick(0.0, stream=stream)]
            inner = next((key for key in _ENVELOPE_KEYS if isinstance(message.get(key), dict)), None)
            if inner is None:
                break
            message = message[inner]
        if not self._expects_events:
            raise BadEvent(f"this is not a message of the format {self._source_format}")
        field = f"`type` is none of {', '.join(EVENT_TYPES)}" if "type" in message else "`text` is missing"
        raise BadEvent(f"{field}, and this is no message of another known format ({', '.join(FEED_FORMATS)})")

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

    def _recognise(self, message: dict[str, Any], stream: str) -> str | None:
        if message.get("type") in EVENT_TYPES or self._source_format == "events":
            return "events"
        from segue.schemas import vendors

        state = self._states.get(stream)
        vendor = vendors.recognise(message, self._source_format, state.vendor if state else None)
        return vendor or ("events" if "text" in message and self._expects_events else None)

    def _own(self, event: InputEvent, stream: str, headers: Mapping[str, bytes]) -> list[InputEvent]:
        event.stream = stream
        if isinstance(event, End):
            self.forget(stream)
            return [event]
        if not isinstance(event, Start):
            return [*self._opening(stream, headers), event]
        start = start_from_headers(headers, event) if headers else event
        state = self._states.get(stream)
        resent = state is not None and start.session is not None and start.session == state.session
        if not resent:
            self._states[stream] = FeedState(started=True, session=start.session)
        return [start]

    def _vendors(
        self, vendor: str, message: dict[str, Any], stream: str, headers: Mapping[str, bytes]
    ) -> list[InputEvent]:
        from segue.schemas import vendors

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
        """A `start` from the headers: on a stream's first message that has any, and for a new `session`."""
        if START_OPTIONS.isdisjoint(headers):
            return []
        state = self._states.get(stream)
        if state is not None and state.started and header_text(headers, "session") in ("", state.session):
            return []
        start = start_from_headers(headers, Start(stream=stream))
        self._states[stream] = FeedState(started=True, session=start.session)
        return [start]


def _named_stream(message: dict[str, Any]) -> str | None:
    stream = message.get("stream", "")
    if not isinstance(stream, str) or len(stream) > MAX_NAME_LENGTH:
        raise BadEvent(f"Expected a `str` of at most {MAX_NAME_LENGTH} characters - at `$.stream`")
    return stream
