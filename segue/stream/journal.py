"""What a partition has done since its last commit, and the records that make it durable.

The rule: a stream's outputs and its snapshot go in one transaction. Snapshots are the cost, so a commit saves
only the streams that have outputs, and its `Checkpoint` lists them as ahead of the rest. Now and then a full
commit saves every changed stream, and moves the offset from which the input is read again after a restore.
"""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import msgspec

from segue.schemas import BadOptions
from segue.stream import metrics
from segue.stream.claims import claim
from segue.stream.records import (
    CHECKPOINT_KEY,
    FEED_PREFIX,
    STREAM_PREFIX,
    Checkpoint,
    Outgoing,
    read_checkpoint,
)
from segue.stream.settings import Settings

# Every commit rewrites the checkpoint, so a full commit empties its lists before they grow long.
MAX_CHECKPOINT_ENTRIES = 1000


class Commit(NamedTuple):
    """One transaction's records. A full commit also has the offset to store for the consumer group."""

    records: list[Outgoing]
    offset: int | None


def stored(state: Mapping[bytes, bytes], prefix: bytes) -> dict[str, bytes]:
    """The snapshots of one kind in a partition's state, by name."""
    return {key[len(prefix) :].decode(): value for key, value in state.items() if key.startswith(prefix)}


class Journal:
    """`state` is the latest value of each key in the partition's state; with none, it starts at `first`."""

    def __init__(self, partition: int, settings: Settings, state: Mapping[bytes, bytes], first: int) -> None:
        self.checkpoint = Checkpoint(topic=settings.input, offset=first, reached=first)
        if CHECKPOINT_KEY in state:
            self.checkpoint = read_checkpoint(state[CHECKPOINT_KEY])
        if self.checkpoint.topic != settings.input:
            raise BadOptions(
                f"the group {settings.group} holds the state of the topic {self.checkpoint.topic}: "
                f"give {settings.input} a --group of its own"
            )
        self.position = self.checkpoint.offset
        self.outbox: list[Outgoing] = []
        self.changed: set[str] = set()
        self.emitting: set[str] = set()
        """The changed streams that have records in the outbox."""
        self.needs_full = False
        self._partition = partition
        self._settings = settings
        self._saved = set(stored(state, STREAM_PREFIX))

    @property
    def behind(self) -> bool:
        """Whether a full commit would have anything to write."""
        return bool(self.outbox or self.needs_full or self.position != self.checkpoint.offset)

    @property
    def crowded(self) -> bool:
        return len(self.checkpoint.ahead) + len(self.checkpoint.refused) > MAX_CHECKPOINT_ENTRIES

    def restart_at(self, offset: int) -> None:
        """Go on from `offset`, since the input no longer holds the record that was next."""
        if offset < self.position:
            self.checkpoint = Checkpoint(topic=self.checkpoint.topic, offset=offset, reached=offset)
        self.position = offset
        self.needs_full = True

    def commit(self, streams: Mapping[str, bytes | None], feeds: Mapping[str, bytes | None] | None) -> Commit:
        """Empty the outbox, and add snapshots, or None for those gone. With `feeds`, the commit is full."""
        records, self.outbox = self.outbox, []
        checkpoint, position = self.checkpoint, self.position
        for stream, snapshot in streams.items():
            records += self._save(stream, snapshot)
            checkpoint.ahead[stream] = max(position, checkpoint.ahead.get(stream, 0))
        self.changed -= streams.keys()
        self.emitting.clear()
        checkpoint.reached = max(checkpoint.reached, position)
        if feeds is not None:
            records += [
                self._state(FEED_PREFIX + name.encode(), snapshot) for name, snapshot in feeds.items()
            ]
            checkpoint.offset = position
            checkpoint.ahead = {stream: seen for stream, seen in checkpoint.ahead.items() if seen > position}
            checkpoint.refused = [offset for offset in checkpoint.refused if offset >= position]
            self.needs_full = False
        records.append(self._state(CHECKPOINT_KEY, msgspec.json.encode(checkpoint)))
        return Commit(records, None if feeds is None else position)

    def _save(self, stream: str, snapshot: bytes | None) -> Iterable[Outgoing]:
        known = stream in self._saved
        if snapshot is not None or known:
            yield self._state(STREAM_PREFIX + stream.encode(), snapshot)
        if snapshot is None or not known:
            yield claim(self._settings.claims, stream, self._partition, held=snapshot is not None)
        (self._saved.discard if snapshot is None else self._saved.add)(stream)

    def _state(self, key: bytes, value: bytes | None) -> Outgoing:
        metrics.STATE_BYTES.inc(len(value or b""))
        return Outgoing(self._settings.state, key, value, partition=self._partition)
