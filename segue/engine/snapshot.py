"""A stream's snapshot: a version byte, then MessagePack."""

import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

import msgspec

from segue.engine.annotate.base import Annotator
from segue.engine.memory import Memory
from segue.engine.migrate import from_version_1
from segue.engine.parking import Parked
from segue.schemas import BadSnapshot

FORMAT_VERSION = 2

Slots = Mapping[str, tuple[int, msgspec.Raw]]
"""Each annotator's version and fields, by its name."""


class Unpacked(NamedTuple):
    memory: Memory
    slots: Slots
    fingerprint: str
    state: bytes


class _Envelope(msgspec.Struct, array_like=True):
    # JSON, since MessagePack cannot hold every integer that a user's metadata can.
    text: bytes
    """Compressed on its own: the scorer's vectors would take long to compress, and gain little."""
    scorer: str | None
    """None for a parked stream."""
    state: bytes


_envelope = msgspec.msgpack.Decoder(_Envelope)
_contents = msgspec.json.Decoder(tuple[Memory, dict[str, tuple[int, msgspec.Raw]]])


def pack(stored: Unpacked) -> bytes:
    return _packed((stored.memory, stored.slots), stored.fingerprint, stored.state)


def slots_of(annotators: Mapping[str, Annotator]) -> Slots:
    return {name: (each.version, msgspec.Raw(msgspec.json.encode(each))) for name, each in annotators.items()}


def pack_parked(parked: Parked) -> bytes:
    return _packed(msgspec.structs.replace(parked, saved=None), None, parked.saved or b"")


def unpack(data: bytes) -> Unpacked | Parked:
    if not data or not 1 <= data[0] <= FORMAT_VERSION:
        raise BadSnapshot(
            f"the snapshot is not of format version 1 to {FORMAT_VERSION}: is it from a later Segue?"
        )
    with reading():
        envelope = _envelope.decode(memoryview(data)[1:])
        text = zlib.decompress(envelope.text)
        if envelope.scorer is None:
            return msgspec.structs.replace(
                msgspec.json.decode(text, type=Parked), saved=envelope.state or None
            )
        memory, slots = _contents.decode(from_version_1(text) if data[0] == 1 else text)
        return Unpacked(memory, slots, envelope.scorer, envelope.state)


@contextmanager
def reading() -> Iterator[None]:
    try:
        yield
    except (msgspec.DecodeError, zlib.error) as error:
        raise BadSnapshot(f"the snapshot is damaged: {error}") from error


def _packed(contents: Any, scorer: str | None, state: bytes) -> bytes:
    envelope = _Envelope(zlib.compress(msgspec.json.encode(contents), 1), scorer, state)
    return bytes([FORMAT_VERSION]) + msgspec.msgpack.encode(envelope)
