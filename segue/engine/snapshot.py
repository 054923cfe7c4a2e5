"""A stream's snapshot: a version byte, then compressed MessagePack."""

import zlib

import msgspec

from segue.engine.session import Memory
from segue.schemas import BadSnapshot

FORMAT_VERSION = 1


class Snapshot(msgspec.Struct, array_like=True):
    memory: bytes
    """Compressed on its own: the scorer's vectors would take long to compress, and gain little."""
    scorer: str
    state: bytes


_snapshot = msgspec.msgpack.Decoder(Snapshot)
_memory = msgspec.json.Decoder(Memory)


def pack(memory: Memory, fingerprint: str, state: bytes) -> bytes:
    # JSON, since MessagePack cannot hold every integer that a user's metadata can.
    snapshot = Snapshot(zlib.compress(msgspec.json.encode(memory), 1), fingerprint, state)
    return bytes([FORMAT_VERSION]) + msgspec.msgpack.encode(snapshot)


def unpack(data: bytes) -> tuple[Memory, str, bytes]:
    """A stream's memory, the fingerprint of its scorer, and that scorer's state."""
    if data[:1] != bytes([FORMAT_VERSION]):
        raise BadSnapshot(
            f"the snapshot is not of format version {FORMAT_VERSION}: is it from a later Segue?"
        )
    try:
        snapshot = _snapshot.decode(memoryview(data)[1:])
        return _memory.decode(zlib.decompress(snapshot.memory)), snapshot.scorer, snapshot.state
    except (msgspec.DecodeError, zlib.error) as error:
        raise BadSnapshot(f"the snapshot is damaged: {error}") from error
