"""Asks for topics' ids, which tell a recreated topic from the old one. aiokafka has no call for them."""

from io import BytesIO
from typing import Any, NamedTuple

from aiokafka.protocol.api import Request, RequestStruct, Response
from aiokafka.protocol.metadata import MetadataRequest_v4
from aiokafka.protocol.types import (
    Boolean,
    CompactArray,
    CompactString,
    Int16,
    Int32,
    Int64,
    Schema,
    UnsignedVarInt32,
)


class _NoTags:
    """Writes no tagged fields, and skips any. aiokafka 0.14 and 0.15 declare them in different ways."""

    def encode(self, _: object) -> bytes:
        return b"\0"

    def decode(self, data: BytesIO) -> None:
        for _ in range(UnsignedVarInt32.decode(data)):
            UnsignedVarInt32.decode(data)
            data.read(UnsignedVarInt32.decode(data))


class _Flexible(Schema):  # type: ignore[misc]
    has_tagged_fields = True


_TEXT, _NODES, _TAGS = CompactString("utf-8"), CompactArray(Int32), ("tags", _NoTags())
_ID = (("id_high", Int64), ("id_low", Int64))


class Found(NamedTuple):
    """A topic. Its id is empty before Kafka 2.8."""

    id: str
    partitions: int


class _Response(Response):  # type: ignore[misc]
    API_KEY = 3
    API_VERSION = 10
    SCHEMA = Schema(
        ("throttle_time_ms", Int32),
        ("brokers", CompactArray(("node", Int32), ("host", _TEXT), ("port", Int32), ("rack", _TEXT), _TAGS)),
        ("cluster_id", _TEXT),
        ("controller_id", Int32),
        ("topics", CompactArray(
            ("error_code", Int16), ("name", _TEXT), *_ID, ("is_internal", Boolean),
            ("partitions", CompactArray(
                ("error_code", Int16), ("index", Int32), ("leader", Int32), ("leader_epoch", Int32),
                ("replicas", _NODES), ("in_sync", _NODES), ("offline", _NODES), _TAGS,
            )),
            ("operations", Int32), _TAGS,
        )),
        ("operations", Int32),
        _TAGS,
    )  # fmt: skip


class _Version10(RequestStruct):  # type: ignore[misc]
    FLEXIBLE_VERSION = True
    API_KEY = 3
    API_VERSION = 10
    RESPONSE_TYPE = _Response
    SCHEMA = _Flexible(
        ("topics", CompactArray(*_ID, ("name", _TEXT), _TAGS)),
        ("create", Boolean),
        ("cluster_operations", Boolean),
        ("topic_operations", Boolean),
        _TAGS,
    )


class Lookup(Request[MetadataRequest_v4 | _Version10]):  # type: ignore[misc]
    """A request for some topics, which creates none."""

    API_KEY = 3

    def __init__(self, names: list[str]) -> None:
        self._names = names

    def build(self, version: Any) -> Any:
        if version is _Version10:
            return version([(0, 0, name, {}) for name in self._names], False, False, False, {})
        return version(self._names, False)


def found(response: Any) -> dict[str, Found]:
    """The topics of a `Lookup` that exist."""
    if isinstance(response, _Response):
        return {
            name: Found(f"{high % 2**64:016x}{low % 2**64:016x}" if high or low else "", len(partitions))
            for _, name, high, low, _, partitions, *_ in response.topics
            if partitions
        }
    return {name: Found("", len(partitions)) for _, name, _, partitions in response.topics if partitions}
