"""The limits on input, wherever it comes from."""

from collections.abc import Mapping
from typing import Annotated, Any

import msgspec
from msgspec import Meta

from segue.schemas import BadEvent, InputEvent, Start
from segue.schemas.feeds import FeedDecoder
from segue.stream.logs import describe

MAX_STREAM_CHARACTERS = 256
# Metadata is echoed on every output, and kept in every snapshot.
MAX_METADATA_BYTES = 16 << 10
MAX_METADATA_DEPTH = 32

Seconds = Annotated[float, Meta(gt=0, le=1e7, title="SECONDS")]
Count = Annotated[int, Meta(ge=1)]


class Limits(msgspec.Struct, frozen=True, kw_only=True):
    """What a driver reads, how much of it, and how long it waits for more."""

    source_format: Annotated[
        str | None,
        Meta(
            title="FORMAT",
            description="The input's format, if it is a vendor's raw feed. [default: detected]",
        ),
    ] = msgspec.field(default=None, name="from")
    quiet_after: Annotated[Seconds | None, Meta(description="Make a silent stream's pending decisions.")] = (
        10.0
    )
    idle_after: Annotated[Seconds | None, Meta(description="Close a silent stream.")] = 1800.0
    max_event_bytes: Annotated[Count, Meta(description="The largest input record.")] = 512 << 10
    max_streams: Annotated[Count, Meta(description="The most open streams in one worker.")] = 100_000
    max_rate: Annotated[
        Count, Meta(description="The most events a second of one stream, on its own clock or on Kafka's.")
    ] = 200
    max_burst: Annotated[Count, Meta(description="The events that one stream may send above that rate.")] = (
        500_000
    )


class Refusal(BadEvent):
    """Why a message is turned away. Its stream goes on."""

    def __init__(self, code: str, reason: str) -> None:
        super().__init__(reason)
        self.code = code
        self.reason = reason


def decode(
    decoder: FeedDecoder, payload: bytes | None, key: str, headers: Mapping[str, bytes] | None, max_bytes: int
) -> list[InputEvent]:
    """A message's events, each with its stream. Raises `Refusal`."""
    if not payload:
        raise Refusal("unreadable", 'the message has no value; to end a stream, send {"type": "end"}')
    size = len(payload) + (sum(map(len, headers)) + sum(map(len, headers.values())) if headers else 0)
    if size > max_bytes:
        raise Refusal("too-large", f"the message has {size} bytes, and the limit is {max_bytes}")
    try:
        events = decoder.decode(payload, key, headers)
    except BadEvent as error:
        raise Refusal("unreadable", str(error)) from error
    except Exception as error:
        # Not even a fault in a decoder may let one message stop the others.
        raise Refusal("unreadable", f"the decoder failed: {describe(error)}") from error
    try:
        for event in events:
            if not 0 < len(event.stream) <= MAX_STREAM_CHARACTERS:
                reason = f"there is no `stream`, and no UTF-8 key of 1 to {MAX_STREAM_CHARACTERS} characters"
                raise Refusal("no-stream", reason)
            if type(event) is Start and event.metadata:
                _check_metadata(event.metadata)
    except Refusal:
        take_back(decoder, events)
        raise
    return events


def take_back(decoder: FeedDecoder, events: list[InputEvent]) -> None:
    """After a refusal: have the stream's next message bring the `start` of its headers again."""
    if events and type(events[0]) is Start:
        decoder.forget(events[0].stream)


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
