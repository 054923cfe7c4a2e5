"""The records that the worker writes, and the format of its state topic.

The state topic mirrors the input's partitions. Each holds one `Checkpoint`, an engine snapshot for each open
stream, and a decoder snapshot for each feed that needs one. Both kinds of snapshot carry their own version.
"""

from collections.abc import Sequence
from typing import NamedTuple

import msgspec
from aiokafka import ConsumerRecord

from segue.schemas import BadSnapshot, Boundary, Notice, OutputEvent, Segment
from segue.schemas.write import cloudevents
from segue.stream import metrics
from segue.stream.logs import notice
from segue.stream.settings import Settings

FORMAT_VERSION = 1
CHECKPOINT_KEY = b"checkpoint"
STREAM_PREFIX = b"stream/"
FEED_PREFIX = b"feed/"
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


class Checkpoint(msgspec.Struct, kw_only=True):
    """Where a partition resumes, and which of the records after that have already had their effect."""

    version: int = FORMAT_VERSION
    topic: str
    offset: int
    """The snapshots hold the effect of every record before this one."""
    reached: int
    """Every record before this one has been either admitted or refused, for good."""
    ahead: dict[str, int] = {}
    """The streams that were saved since `offset`, and the first record that each has not seen."""
    refused: list[int] = []
    """The records since `offset` that went to the dead-letter topic."""


class _Version(msgspec.Struct):
    version: int


def read_checkpoint(data: bytes) -> Checkpoint:
    try:
        if (version := msgspec.json.decode(data, type=_Version).version) != FORMAT_VERSION:
            raise BadSnapshot(f"the checkpoint has format version {version}: it is from a later Segue")
        return msgspec.json.decode(data, type=Checkpoint)
    except (msgspec.DecodeError, UnicodeError) as error:
        raise BadSnapshot(f"the checkpoint is damaged: {error}") from error


def output_record(output: OutputEvent, settings: Settings) -> Outgoing | None:
    """An output's record. A notice has none, and goes to the log."""
    if isinstance(output, Notice):
        notice(output.code, output.message, stream=output.stream)
        return None
    topic = settings.segments if isinstance(output, Segment) else settings.scores or ""
    if isinstance(output, Boundary):
        topic = settings.boundaries
        if output.time is not None and output.decided_at is not None:
            metrics.DECISION_DELAY.observe(output.decided_at - output.time)
    metrics.OUTPUTS.labels(type(output).__name__.lower()).inc()
    return Outgoing(topic, output.stream.encode(), msgspec.json.encode(output), cloudevents.headers(output))


def session_name(record: ConsumerRecord) -> str:
    """The session of a stream that this record opens: its place in the input, the same on any replay."""
    return f"{record.partition}-{record.offset}"


def dead_letter(topic: str, record: ConsumerRecord, code: str, reason: str, max_bytes: int) -> Outgoing:
    """A refused record as it came, with headers that say why. It is cut only if the topic cannot hold it."""
    notes = {
        "code": code,
        "reason": reason[:MAX_REASON_CHARACTERS],
        "topic": record.topic,
        "partition": record.partition,
        "offset": record.offset,
    }
    key, value, headers = record.key, record.value, record.headers
    room = max_bytes - RECORD_OVERHEAD
    if record_bytes(record) > room:
        notes["truncated"] = "true"
        key, value, headers = key and key[: room // 4], value and value[: room // 2], ()
    if key is None and value is None:
        value = b""  # aiokafka sends no record that lacks both.
    own = [(f"segue.{name}", str(note).encode(errors="replace")) for name, note in notes.items()]
    return Outgoing(topic, key, value, [*headers, *own])


def record_bytes(record: ConsumerRecord) -> int:
    """At least the size of a record's key, value and headers."""
    headers = sum(len(name.encode()) + len(value or b"") + 10 for name, value in record.headers)
    return len(record.key or b"") + len(record.value or b"") + headers
