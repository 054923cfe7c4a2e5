"""Which partition each open stream is at home in, across all of a group's workers.

A stream's records can come in several partitions: after partitions are added, from producers that hash keys
differently, or with no key. So a partition publishes a claim for each stream that it opens, workers follow
everyone's claims, and records that come in elsewhere are forwarded to the stream's home.
"""

import time
from collections import OrderedDict
from collections.abc import Collection

from aiokafka import ConsumerRecord

from segue.stream.client import key_hash
from segue.stream.records import Outgoing
from segue.stream.rounds import Rounds

# For this long after a stream's end, or its last forwarded record, more may be on their way to its home.
LINGER_SECONDS = 60
MAX_LINGERING = 100_000


def claim(topic: str, stream: str, partition: int, held: bool) -> Outgoing:
    return Outgoing(topic, f"{partition}/{stream}".encode(), b"1" if held else None, partition=0)


class Claims:
    """The first partition to claim a stream keeps it. `partitions` is how many can be a home."""

    def __init__(self, partitions: int = 1) -> None:
        self.partitions = partitions
        self.rounds = Rounds()
        self.local: dict[int, Collection[str]] = {}
        """The open streams of this worker's partitions, which the topic only shows after a commit."""
        self.contested: set[str] = set()
        """The streams that several partitions have claimed."""
        self.forwarding: OrderedDict[str, tuple[int, float]] = OrderedDict()
        """The streams that this worker has lately forwarded, with their homes."""
        self._ended: OrderedDict[str, tuple[int, float]] = OrderedDict()
        self._holders: dict[str, tuple[int, ...]] = {}

    def open_streams(self) -> int:
        """How many streams this worker has open."""
        return sum(map(len, list(self.local.values())))

    def held_by(self, partition: int) -> set[str]:
        return {stream for stream, holders in self._holders.copy().items() if partition in holders}

    def holder(self, stream: str) -> int | None:
        """The partition that has a stream open, as far as this worker knows."""
        for partition in self._holders.get(stream, ()):
            if partition < self.partitions:
                return partition
        return next(
            (partition for partition, streams in self.local.copy().items() if stream in streams), None
        )

    def home(self, stream: str, arrival: int, keyed: bool) -> int:
        """Where a record belongs, if its stream is not open in the partition of its `arrival`."""
        if (holder := self.holder(stream)) is not None:
            return holder
        for recent in (self._ended, self.forwarding):
            partition, seen_at = recent.get(stream, (0, 0.0))
            if time.time() - seen_at < LINGER_SECONDS and partition < self.partitions:
                return partition
        # Records with no key come in everywhere at once, so all workers must agree without asking.
        return arrival if keyed else key_hash(stream.encode()) % self.partitions

    def note_forwarded(self, stream: str, home: int) -> None:
        _linger(self.forwarding, stream, home, time.time())

    def note_ended(self, stream: str, home: int) -> None:
        _linger(self._ended, stream, home, time.time())

    def clear(self) -> None:
        """The topic has been deleted. Each stream stays where it is until it is claimed again."""
        for stream, holders in self._holders.items():
            self.note_ended(stream, holders[0])
        self._holders.clear()
        self.contested.clear()

    def expire(self) -> None:
        for recent in (self._ended, self.forwarding):
            while recent and time.time() - next(iter(recent.values()))[1] > LINGER_SECONDS:
                recent.popitem(last=False)

    def read(self, record: ConsumerRecord) -> None:
        """Take in a record of the claims topic."""
        number, _, stream = (record.key or b"").decode(errors="replace").partition("/")
        if not number.isdecimal():
            return
        partition, holders = int(number), self._holders.pop(stream, ())
        if record.value is None:
            holders = tuple(holder for holder in holders if holder != partition)
            _linger(self._ended, stream, partition, record.timestamp / 1000)
        elif partition not in holders:
            holders += (partition,)
        if holders:
            self._holders[stream] = holders
        (self.contested.add if len(holders) > 1 else self.contested.discard)(stream)


def _linger(recent: OrderedDict[str, tuple[int, float]], stream: str, partition: int, when: float) -> None:
    recent[stream] = (partition, when)
    recent.move_to_end(stream)
    if len(recent) > MAX_LINGERING:
        recent.popitem(last=False)
