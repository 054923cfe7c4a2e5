"""Which partition each open stream is in, across all of a group's workers.

A stream must stay in one partition, but producers that hash keys differently split it, and each worker then
sees a whole-looking half. So workers publish a claim for each stream that they open, and follow everyone's.
"""

import time
from collections import OrderedDict
from collections.abc import Collection

from aiokafka import ConsumerRecord

from segue.stream.logs import notice
from segue.stream.records import Outgoing

RELEASE_MEMORY_MS = 60_000
MAX_RELEASES = 10_000
ADVICE = "key every event by its stream, and give all producers one partitioner (librdkafka: murmur2_random)"


def claim(topic: str, stream: str, partition: int, held: bool) -> Outgoing:
    return Outgoing(topic, f"{partition}/{stream}".encode(), b"1" if held else None, partition=0)


class Claims:
    """The first partition to claim a stream keeps it until the stream ends."""

    def __init__(self) -> None:
        self.local: dict[int, Collection[str]] = {}
        """The open streams of this worker's partitions, which the topic only shows after a commit."""
        self.contested: dict[str, int] = {}
        """The streams that are open in several partitions, and the partition that keeps each."""
        self._holders: dict[str, tuple[int, ...]] = {}
        self._released: OrderedDict[str, tuple[int, int]] = OrderedDict()
        self._started_ms = time.time() * 1000

    def open_streams(self) -> int:
        """How many streams this worker has open."""
        return sum(map(len, list(self.local.values())))

    def rival(self, stream: str, partition: int) -> int | None:
        """Another partition in which a stream is open."""
        local = self.local.copy()
        for other, streams in local.items():
            if other != partition and stream in streams:
                return other
        return next((other for other in self._holders.get(stream, ()) if other not in local), None)

    def read(self, record: ConsumerRecord) -> None:
        """Take in a record of the claims topic."""
        number, _, stream = (record.key or b"").decode(errors="replace").partition("/")
        if not number.isdecimal():
            return
        partition, holders = int(number), self._holders.pop(stream, ())
        others = tuple(holder for holder in holders if holder != partition)
        if partition not in holders and record.timestamp >= self._started_ms:
            self._report(stream, partition, others, record.timestamp)
        if record.value is None:
            holders = others
            self._released.pop(stream, None)
            self._released[stream] = (partition, record.timestamp)
            if len(self._released) > MAX_RELEASES:
                self._released.popitem(last=False)
        elif partition not in holders:
            holders += (partition,)
        if holders:
            self._holders[stream] = holders
        if len(holders) > 1:
            self.contested[stream] = holders[0]
        else:
            self.contested.pop(stream, None)

    def _report(self, stream: str, partition: int, others: tuple[int, ...], now_ms: int) -> None:
        # In a backlog, one half of a split stream can be read to its end before the other half is seen.
        earlier, released_ms = self._released.get(stream, (partition, 0))
        partitions = {partition, *others, *([earlier] if now_ms - released_ms < RELEASE_MEMORY_MS else [])}
        if len(partitions) > 1 and not partitions.isdisjoint(self.local):
            message = f"a stream's events are in several partitions: {ADVICE}"
            notice("second-partition", message, stream=stream, partitions=sorted(partitions))
