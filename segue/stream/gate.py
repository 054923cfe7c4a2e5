"""The limits on input, and what is tracked of each open stream to apply them."""

import time
from collections.abc import Sequence
from typing import Any

import msgspec
from aiokafka import ConsumerRecord

from segue.engine import Options
from segue.library import Engine
from segue.schemas import BadEvent, End, InputEvent, SegueError, Speech, Start
from segue.schemas.feeds import FeedDecoder
from segue.stream.claims import ADVICE, Claims
from segue.stream.logs import describe
from segue.stream.records import record_bytes
from segue.stream.settings import Settings

MAX_STREAM_CHARACTERS = 256
# Metadata is echoed on every output, and kept in every snapshot.
MAX_METADATA_BYTES = 16 << 10
MAX_METADATA_DEPTH = 32
MODEL_RETRY_SECONDS = 60


class Refusal(Exception):
    """Why a record goes to the dead-letter topic."""

    def __init__(self, code: str, reason: str) -> None:
        self.code = code
        self.reason = reason


class Track(msgspec.Struct, gc=False):
    """An open stream, as the worker sees it."""

    heard: float
    """When its latest event came, on the partition's `Hearing` clock."""
    credit: float
    """How many more events it may send before its rate is looked at."""
    credited_ms: int | None = None
    credited_speech: float = 0.0
    speech: float = 0.0
    """The end of its latest timed speech."""
    patience: float = 0.0
    """The longest that its recogniser has kept silent while someone spoke."""


def decode(decoder: FeedDecoder, record: ConsumerRecord, key: str, max_bytes: int) -> list[InputEvent]:
    """A record's events, each with its stream. Raises `Refusal`."""
    payload, headers = record.value, record.headers
    if not payload:
        raise Refusal("unreadable", 'the record has no value; to end a stream, send {"type": "end"}')
    if (size := record_bytes(record) if headers else len(payload)) > max_bytes:
        raise Refusal("too-large", f"the record has {size} bytes, and the limit is {max_bytes}")
    try:
        events = decoder.decode(
            payload, key, {name: value or b"" for name, value in headers} if headers else None
        )
    except BadEvent as error:
        raise Refusal("unreadable", str(error)) from error
    except Exception as error:
        # Not even a fault in a decoder may let one record stop its partition.
        raise Refusal("unreadable", f"the decoder failed: {describe(error)}") from error
    for event in events:
        if not 0 < len(event.stream) <= MAX_STREAM_CHARACTERS:
            reason = (
                f"the event has no `stream`, and no key of 1 to {MAX_STREAM_CHARACTERS} characters in UTF-8"
            )
            raise Refusal("no-stream", reason)
        if type(event) is Start and event.metadata:
            _check_metadata(event.metadata)
    return events


def stream_key(key: bytes | None) -> str:
    """A record's key as a stream id; empty if it cannot be one."""
    try:
        name = key.decode() if key else ""
    except UnicodeDecodeError:
        return ""
    return name if len(name) <= MAX_STREAM_CHARACTERS else ""


def _check_metadata(metadata: dict[str, Any]) -> None:
    level: list[Any] = [metadata]
    for _ in range(MAX_METADATA_DEPTH):
        values = (value for nest in level for value in (nest.values() if isinstance(nest, dict) else nest))
        level = [value for value in values if isinstance(value, dict | list)]
    if level:
        raise Refusal("too-deep", f"`metadata` is nested more than {MAX_METADATA_DEPTH} deep")
    if len(msgspec.json.encode(metadata)) > MAX_METADATA_BYTES:
        raise Refusal("too-large", f"`metadata` has more than {MAX_METADATA_BYTES} bytes")


class Gate:
    """Decides which of a partition's records reach the engine."""

    def __init__(self, partition: int, settings: Settings, options: Options, claims: Claims) -> None:
        self.tracks: dict[str, Track] = {}
        self._partition = partition
        self._settings = settings
        self._options = options
        self._claims = claims
        self._missing_model: tuple[str | None, float, str] = (None, 0.0, "")

    def check(self, events: Sequence[InputEvent], record: ConsumerRecord) -> None:
        """Raise `Refusal` unless all of a record's events may pass."""
        contested = self._claims.contested
        for event in events:
            track = self.tracks.get(event.stream)
            if track is None:
                self._check_new(event)
            elif contested and contested.get(event.stream, self._partition) != self._partition:
                raise self._split(contested[event.stream])
            elif track.credit < 1 and type(event) is not End:
                self._check_rate(track, event, record.timestamp)
            if type(event) is Start and event.language is not None:
                self._check_model(event)

    def note(self, event: InputEvent, record: ConsumerRecord, now: float) -> bool:
        """Track an event that has passed. False if it is for no open stream, and opens none."""
        track = self.tracks.get(event.stream)
        if track is None:
            if not isinstance(event, Speech | Start):
                return False
            track = self.open(event.stream, now)
        if track.credited_ms is None:
            track.credited_ms = record.timestamp
        track.credit -= 1
        if isinstance(event, Speech):
            if event.end is not None:
                track.speech = event.end
                if now - track.heard > track.patience and event.start is not None:
                    track.patience = max(track.patience, min(now - track.heard, event.end - event.start))
        elif type(event) is End:
            del self.tracks[event.stream]
        track.heard = now
        return True

    def open(self, stream: str, now: float) -> Track:
        track = self.tracks[stream] = Track(now, self._settings.max_burst)
        return track

    def _check_new(self, event: InputEvent) -> None:
        if (rival := self._claims.rival(event.stream, self._partition)) is not None:
            raise self._split(rival)
        limit = self._settings.max_streams
        if isinstance(event, Speech | Start) and self._claims.open_streams() >= limit:
            raise Refusal("too-many-streams", f"this worker has {limit} streams open, which is its limit")

    def _split(self, rival: int) -> Refusal:
        return Refusal("second-partition", f"the stream is open in partition {rival}: {ADVICE}")

    def _check_rate(self, track: Track, event: InputEvent, sent_ms: int) -> None:
        # Time on the stream's own clock counts too, so that a recording may be replayed at any speed.
        settings = self._settings
        speech = event.end if isinstance(event, Speech) and event.end is not None else track.speech
        sending = (sent_ms - (track.credited_ms or sent_ms)) / 1000
        earned = max(abs(sending), abs(speech - track.credited_speech)) * settings.max_rate
        if earned < 1:
            raise Refusal("too-fast", f"the stream sends more than {settings.max_rate} events a second")
        track.credit = min(earned, settings.max_burst)
        track.credited_ms, track.credited_speech = sent_ms, speech

    def _check_model(self, start: Start) -> None:
        # Loading the language's model here keeps a failed download out of the engine's batch.
        language, retry_at, reason = self._missing_model
        if language != start.language or time.monotonic() > retry_at:
            try:
                Engine(msgspec.structs.replace(self._options, language=start.language))
                return
            except SegueError as error:
                reason = str(error)
                self._missing_model = (start.language, time.monotonic() + MODEL_RETRY_SECONDS, reason)
        raise Refusal("model", reason)
