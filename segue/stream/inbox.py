"""Puts one stream's records from several partitions back in the order in which they were sent."""

import heapq
import math
from typing import Any

import msgspec

from segue.schemas.decode import UNREADABLE
from segue.stream.records import Message
from segue.stream.rounds import Rounds

# How long a record waits for earlier ones, if it does not wait for a round.
GATHER_SECONDS = 0.5
# Beyond this nothing waits, so that an inbox always fits a record of the state topic.
MAX_BYTES = 256 << 10


class _Entry(msgspec.Struct, array_like=True, gc=False):
    message: Message
    rank: float
    """Orders the records of one millisecond."""
    since: float
    round: int
    """The last round that had started when it came."""


class _Timed(msgspec.Struct, gc=False):
    type: Any = None
    start: Any = None


class Inbox(msgspec.Struct, array_like=True):
    """It is saved with its stream."""

    entries: list[_Entry] = []
    size: int = 0
    after: tuple[int, int] | None = None
    """The partition of the last record that was taken out, and the offset after it."""

    @classmethod
    def restored(cls, data: bytes, round_now: int = 0) -> "Inbox":
        inbox = msgspec.msgpack.decode(data, type=cls)
        for entry in inbox.entries:
            entry.since, entry.round = 0.0, round_now
        return inbox

    @property
    def overfull(self) -> bool:
        return self.size > MAX_BYTES

    @property
    def needs_round(self) -> bool:
        """False for a stream that has merely moved: all its records come keyed, from the same partition."""
        moved_to = None if self.after is None else self.after[0]
        return any(entry.message.partition != moved_to or not entry.message.key for entry in self.entries)

    def add(self, message: Message, now: float, rounds: Rounds) -> None:
        self.entries.append(_Entry(message, _rank(message.value), now, rounds.started))
        self.size += _size(message)

    def take(self, now: float, rounds: Rounds) -> list[Message]:
        """The records that have waited long enough, and all that were sent before them."""
        needs_round = self.needs_round

        def is_ripe(entry: _Entry) -> bool:
            return entry.round < rounds.finished if needs_round else now - entry.since >= GATHER_SECONDS

        if not self.entries or not (is_ripe(self.entries[0]) or self.overfull):
            return []
        by_partition: dict[int, list[_Entry]] = {}
        for entry in self.entries:
            by_partition.setdefault(entry.message.partition, []).append(entry)
        ordered = list(
            heapq.merge(*by_partition.values(), key=lambda entry: (entry.message.timestamp, entry.rank))
        )
        count = max((turn for turn, entry in enumerate(ordered, 1) if is_ripe(entry)), default=0)
        overfull = self.overfull
        self.size -= sum(_size(entry.message) for entry in ordered[:count])
        while overfull and self.size > MAX_BYTES // 2:
            self.size -= _size(ordered[count].message)
            count += 1
        taken = {id(entry) for entry in ordered[:count]}
        self.entries = [entry for entry in self.entries if id(entry) not in taken]
        last = ordered[count - 1].message
        self.after = (last.partition, last.offset + 1)
        return [entry.message for entry in ordered[:count]]


def _size(message: Message) -> int:
    return len(msgspec.msgpack.encode(message))


def _rank(payload: bytes | None) -> float:
    try:
        event = msgspec.json.decode(payload or b"", type=_Timed)
    except UNREADABLE:
        return 0.0
    if event.type in ("start", "end"):
        return math.inf if event.type == "end" else -math.inf
    return float(event.start) if isinstance(event.start, int | float) and abs(event.start) < 1e15 else 0.0
