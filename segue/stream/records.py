"""The records that Segue reads from Kafka and writes to it."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple, TypeAlias

import msgspec
from aiokafka import ConsumerRecord

from segue.schemas.decode import UNREADABLE
from segue.schemas.feeds import FeedDecoder
from segue.stream import metrics
from segue.stream.limits import Refusal, stream_key
from segue.stream.logs import log, seldom

MAX_REASON_CHARACTERS = 300
# Room for a dead letter's own headers, and for Kafka's framing.
RECORD_OVERHEAD = 4096


class Outgoing(NamedTuple):
    """A record to send. With no `partition`, its key picks one."""

    topic: str
    key: bytes | None
    value: bytes | None
    headers: Sequence[tuple[str, bytes | None]] = ()
    partition: int | None = None


class Message(msgspec.Struct, array_like=True, gc=False):
    """An input record, in a form that can be stored."""

    topic: str
    partition: int
    offset: int
    key: bytes | None
    value: bytes | None
    headers: list[tuple[str, bytes | None]]
    timestamp: int | None = None


Incoming: TypeAlias = ConsumerRecord | Message


class _Named(msgspec.Struct, gc=False):
    stream: str = ""


_named = msgspec.json.Decoder(_Named).decode


def headers_of(record: Incoming) -> dict[str, bytes] | None:
    return {name: value or b"" for name, value in record.headers} if record.headers else None


def stream_of(payload: bytes | None, key: str, headers: dict[str, bytes] | None) -> str:
    """The stream that a record is for, found with no effect on any decoder."""
    name = (stream_key(headers.get("stream")) or key) if headers else key
    if not payload or not (mentions := payload.count(b'"stream"')):
        return name
    try:
        if mentions == 1 and (named := _named(payload).stream):
            return named
    except UNREADABLE:
        pass
    # The name may be inside an envelope. A fault in the decoder shows when the record is read in earnest.
    with suppress(Exception):
        return FeedDecoder().decode(payload, key, headers)[0].stream
    return name


def session_name(record: Incoming) -> str:
    """The session of a stream that this record opens: the same on any replay, but not in a new topic."""
    place = f"{record.partition}-{record.offset}"
    return place if record.timestamp is None else f"{place}-{record.timestamp}"


def dead_letter(topic: str, record: Incoming, refusal: Refusal, max_bytes: int) -> Outgoing:
    """A refused record as it came, with headers that say why. It is cut only if the topic cannot hold it."""
    metrics.DEAD_LETTERS.labels(refusal.code).inc()
    if seldom(refusal.code):
        # A decoder's reason can quote the record, so it goes only to the dead-letter topic.
        reason = f"see its headers in {topic}" if refusal.code == "unreadable" else refusal.reason
        log.warning(
            "refused a record",
            code=refusal.code,
            reason=reason,
            partition=record.partition,
            offset=record.offset,
        )
    notes = {
        "code": refusal.code,
        "reason": refusal.reason[:MAX_REASON_CHARACTERS],
        "topic": record.topic,
        "partition": record.partition,
        "offset": record.offset,
    }
    key, value, headers = record.key, record.value, record.headers
    room = max_bytes - RECORD_OVERHEAD
    if record_bytes(record) > room:
        notes["truncated"] = "true"
        key, value, headers = key and key[: room // 4], value and value[: room // 2], []
    if key is None and value is None:
        value = b""  # aiokafka sends no record that lacks both.
    own = [(f"segue.{name}", str(note).encode(errors="replace")) for name, note in notes.items()]
    return Outgoing(topic, key, value, [*headers, *own])


def record_bytes(record: Incoming) -> int:
    """At least the size of a record's key, value and headers."""
    headers = sum(len(name.encode()) + len(value or b"") + 10 for name, value in record.headers)
    return len(record.key or b"") + len(record.value or b"") + headers
