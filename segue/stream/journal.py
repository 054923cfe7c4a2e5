"""What a partition has done since its last commit, and the records that make it durable.

The rule: a stream's durable outputs and its snapshot go in one transaction. Snapshots are the cost, so a
commit saves only the streams that need it, and its `Checkpoint` lists them as ahead of the rest. Now and then
a full commit saves every changed stream, and moves the offset from which a restore reads the input again.
"""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import msgspec
from xxhash import xxh3_64_intdigest

from segue.schemas import BadOptions, BadSnapshot
from segue.stream import metrics
from segue.stream.records import Outgoing

FORMAT_VERSION = 2
CHECKPOINT_KEY = b"checkpoint"
# Every commit rewrites the checkpoint, so a full commit empties its lists before they grow long.
MAX_CHECKPOINT_ENTRIES = 1000


class Checkpoint(msgspec.Struct, kw_only=True):
    """Where a partition resumes, and which of the records after that have already had their effect."""

    version: int = FORMAT_VERSION
    topic: str
    topic_id: str = ""
    state_id: str = ""
    """The state topic that holds all the snapshots that this checkpoint counts on."""
    offset: int
    """The snapshots hold the effect of every record before this one."""
    reached: int
    """Every record before this one has been admitted, forwarded or refused for good, and its outputs sent."""
    ahead: dict[str, int] = {}
    """The streams that were saved since `offset`, and the first record that each has not seen."""
    refused: set[int] = set()
    """The records since `offset` that went to the dead-letter topic."""
    decoder_behind: set[str] = set()
    """The streams in `ahead` whose decoder was saved at `offset`, as it always was in version 1."""
    forwarded: int = 0
    """The next record to read of those that other partitions have forwarded."""
    forwarded_id: str = ""


class _Version(msgspec.Struct):
    version: int


class Commit(NamedTuple):
    """One transaction's records."""

    records: list[Outgoing]
    position: int
    full: bool


class Journal:
    """`state` is the latest value of each key in the partition's state."""

    def __init__(
        self, partition: int, input_topic: str, state_topic: str, state: Mapping[bytes, bytes]
    ) -> None:
        self.partition = partition
        self.checkpoint = Checkpoint(topic=input_topic, offset=0, reached=0)
        if CHECKPOINT_KEY in state:
            self.checkpoint = _read_checkpoint(state[CHECKPOINT_KEY])
        if self.checkpoint.topic != input_topic:
            raise BadOptions(
                f"{state_topic} holds the state of the topic {self.checkpoint.topic}: "
                f"give {input_topic} a --group of its own"
            )
        self.position = self.checkpoint.offset
        self.awaited = False
        """Whether other partitions may be waiting to see the group's offset move."""
        self._state_topic = state_topic
        self._stored = {key: xxh3_64_intdigest(value) for key, value in state.items()}
        self._outbox: list[Outgoing] = []
        self._in_flight: list[Outgoing] = []
        self._touched = False
        self._needs_full = False

    @property
    def urgent(self) -> bool:
        """Whether to commit at once."""
        return bool(self._outbox) or (self._needs_full and self._touched)

    @property
    def behind(self) -> bool:
        """Whether a full commit would have anything to write."""
        return bool(self._outbox) or self._touched or self.position != self.checkpoint.offset

    @property
    def needs_full(self) -> bool:
        return (
            self._needs_full
            or len(self.checkpoint.ahead) + len(self.checkpoint.refused) > MAX_CHECKPOINT_ENTRIES
        )

    def send(self, record: Outgoing) -> None:
        self._outbox.append(record)

    def refuse(self, offset: int) -> None:
        self.checkpoint.refused.add(offset)

    def advance(self, position: int) -> None:
        self.position = position

    def touch(self) -> None:
        """Note a change that no input record brought."""
        self._touched = True

    def require_full(self, at_once: bool = True) -> None:
        """Make the next commit a full one, after a change that reading the input again would not redo."""
        self._needs_full = True
        self._touched |= at_once

    def start_at(self, offset: int) -> None:
        """Take every record from `offset` on as new."""
        checkpoint = self.checkpoint
        checkpoint.offset = checkpoint.reached = self.position = offset
        checkpoint.ahead, checkpoint.refused, checkpoint.decoder_behind = {}, set(), set()

    def follow_input(self, topic_id: str) -> bool:
        """Start from the beginning if the input is no longer the topic that it was, and say so."""
        known, self.checkpoint.topic_id = self.checkpoint.topic_id, topic_id or self.checkpoint.topic_id
        if recreated := bool(known and topic_id and known != topic_id):
            self.start_at(0)
            self.require_full()
        return recreated

    def restart_at(self, offset: int) -> None:
        """Go on from `offset`, since the input no longer holds the record that was next."""
        if offset < self.position:
            self.start_at(offset)
        self.position = offset
        self.require_full()

    def follow_forwarded(self, topic_id: str) -> int:
        """The next forwarded record to read."""
        checkpoint = self.checkpoint
        if topic_id and topic_id != checkpoint.forwarded_id:
            checkpoint.forwarded, checkpoint.forwarded_id = 0, topic_id
        return checkpoint.forwarded

    def advance_forwarded(self, position: int) -> None:
        self.checkpoint.forwarded = position
        self.touch()

    def commit(self, entries: Mapping[bytes, bytes], streams: Iterable[str], full: bool) -> Commit:
        """Empty the outbox, and add the state `entries` of `streams`. An empty entry is one that is gone."""
        self._in_flight, self._outbox = self._outbox, []
        checkpoint, position = self.checkpoint, self.position
        checkpoint.reached = max(checkpoint.reached, position)
        if full:
            checkpoint.offset = position
            checkpoint.ahead = {stream: seen for stream, seen in checkpoint.ahead.items() if seen > position}
            checkpoint.refused = {offset for offset in checkpoint.refused if offset >= position}
            checkpoint.decoder_behind.intersection_update(checkpoint.ahead)
            self._needs_full = self._touched = False
        else:
            for stream in streams:
                if checkpoint.ahead.get(stream, 0) <= position:
                    checkpoint.ahead[stream] = position
                    checkpoint.decoder_behind.discard(stream)
        state = {**entries, CHECKPOINT_KEY: msgspec.json.encode(checkpoint)}
        return Commit([*self._in_flight, *self._changes(state)], position, full)

    def committed(self) -> None:
        self._in_flight = []

    def lose_state(self, scraps: Iterable[bytes]) -> None:
        """The state topic is a new one, with these keys, and the transaction under way has been aborted."""
        self._stored.clear()
        tombstones = [Outgoing(self._state_topic, key, None, partition=self.partition) for key in scraps]
        self._outbox, self._in_flight = self._in_flight + self._outbox + tombstones, []
        self.require_full()

    def _changes(self, entries: Mapping[bytes, bytes]) -> Iterable[Outgoing]:
        for key, value in entries.items():
            if value:
                if self._stored.get(key) == (digest := xxh3_64_intdigest(value)):
                    continue
                self._stored[key] = digest
            elif self._stored.pop(key, None) is None:
                continue
            metrics.STATE_BYTES.inc(len(value))
            yield Outgoing(self._state_topic, key, value or None, partition=self.partition)


def _read_checkpoint(data: bytes) -> Checkpoint:
    try:
        if (version := msgspec.json.decode(data, type=_Version).version) > FORMAT_VERSION:
            raise BadSnapshot(f"the checkpoint has format version {version}: it is from a later Segue")
        checkpoint = msgspec.json.decode(data, type=Checkpoint)
    except (msgspec.DecodeError, UnicodeError) as error:
        raise BadSnapshot(f"the checkpoint is damaged: {error}") from error
    if version == 1:
        checkpoint.version, checkpoint.decoder_behind = FORMAT_VERSION, set(checkpoint.ahead)
    return checkpoint
