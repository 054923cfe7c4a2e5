"""When each partition works, how much at a time, and when it saves all its streams."""

import time
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

from aiokafka import ConsumerRecord

from segue.stream.owner import Owner, size

# Backlogs share this much time between two looks at the other partitions.
TURN_SECONDS = 0.2
MAX_TURN_BYTES = 2 << 20
# Full commits are spaced out, up to a limit, to take at most this share of the time.
CHECKPOINT_SHARE, MAX_CHECKPOINT_STRETCH = 0.1, 6
# With no interval set, snapshots are put off until a crash would cost this many CPU-seconds.
REPLAY_SECONDS = 6.0
AWAITED_INTERVAL = 0.5
SHORTEST_INTERVAL, LONGEST_INTERVAL = 5.0, 120.0


@dataclass
class _Times:
    served: float = 0.0
    fed: float = field(default_factory=time.monotonic)
    checkpointed: float = field(default_factory=time.monotonic)
    reported: float = field(default_factory=time.monotonic)
    checkpoint_cost: float = 0.0
    unsaved_work: float = 0.0


class Schedule:
    """Time is shared by work, counted in bytes of input. `interval` is the setting `checkpoint-every`."""

    def __init__(self, turn_bytes: int, interval: float | None) -> None:
        self._least_bytes = self._turn_bytes = turn_bytes
        self._interval = interval
        self._times: defaultdict[Owner, _Times] = defaultdict(_Times)
        self._next_checkpoint_at = 0.0

    def turns(self, owners: Collection[Owner]) -> Iterator[tuple[Owner, list[ConsumerRecord]]]:
        """Each owner, with the records to work on now. Short queues go first, and whole."""
        for owner in self._times.keys() - owners:
            del self._times[owner]
        times = {owner: self._times[owner] for owner in owners}
        share = self._turn_bytes // max(1, sum(bool(owner.queue) for owner in owners))
        backlogs = {owner for owner in owners if owner.queued_bytes > share}
        if not backlogs:
            self._turn_bytes = self._least_bytes

        def order(owner: Owner) -> tuple[float, int]:
            return times[owner].served + 1 if owner in backlogs else 0, owner.queue[
                0
            ].timestamp if owner.queue else 0

        spent = 0.0
        for owner in sorted(owners, key=order):
            started = time.monotonic()
            waits = (
                owner.processor is None
                or owner.processor.swamped
                or (owner in backlogs and spent > TURN_SECONDS / 2)
            )
            records = [] if waits else self._take(owner)
            yield owner, records
            if records:
                times[owner].fed = now = time.monotonic()
                if owner in backlogs:
                    times[owner].served, spent = now, spent + now - started

    def worked(self, owner: Owner, records: list[ConsumerRecord], seconds: float) -> None:
        """`seconds` is CPU time: on a starved machine, smaller turns would only waste more of it."""
        self._times[owner].unsaved_work += seconds
        if records and (seconds > TURN_SECONDS or owner.queue):
            fitting = min(size(records) * TURN_SECONDS / max(seconds, 1e-3), 2 * self._turn_bytes)
            self._turn_bytes = int(min(max(fitting, self._least_bytes // 8), MAX_TURN_BYTES))

    def checkpoint_is_due(self, owner: Owner) -> bool:
        """Partitions take turns, since all at once would hold up every boundary. None waits very long."""
        now, own, everyone = time.monotonic(), self._times[owner], self._times.values()
        age, has_turn = now - own.checkpointed, now >= self._next_checkpoint_at
        needed = sum(times.checkpoint_cost for times in everyone) / CHECKPOINT_SHARE
        least = self._interval or SHORTEST_INTERVAL
        interval = min(max(least, needed), least * MAX_CHECKPOINT_STRETCH)
        if self._interval is not None:
            return age >= (interval if has_turn else 2 * interval)
        if age < interval or not has_turn:
            return False
        if age >= LONGEST_INTERVAL or now - own.fed >= SHORTEST_INTERVAL:
            return True
        unsaved = [times.unsaved_work for times in everyone]
        return sum(unsaved) >= REPLAY_SECONDS and own.unsaved_work >= max(unsaved) * 0.9

    def checkpointed(self, owner: Owner, seconds: float) -> None:
        now, own = time.monotonic(), self._times[owner]
        own.checkpointed, own.reported, own.checkpoint_cost, own.unsaved_work = now, now, seconds, 0.0
        self._next_checkpoint_at = now + (self._interval or SHORTEST_INTERVAL) / 2 / len(self._times)

    def report_is_due(self, owner: Owner, awaited: bool) -> bool:
        """Whether to move the group's offset between checkpoints, so that lag monitors see the truth."""
        now, own = time.monotonic(), self._times[owner]
        interval = AWAITED_INTERVAL if awaited else SHORTEST_INTERVAL
        if is_due := now - own.reported >= interval:
            own.reported = now
        return is_due

    def _take(self, owner: Owner) -> list[ConsumerRecord]:
        if owner.queued_bytes <= self._turn_bytes:
            records = list(owner.queue)
            owner.queue.clear()
            owner.queued_bytes = 0
            return records
        records, left = [], owner.queued_bytes - self._turn_bytes
        while owner.queued_bytes > left and owner.queue:
            records.append(record := owner.queue.popleft())
            owner.queued_bytes -= size([record])
        return records
