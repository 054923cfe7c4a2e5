"""The partitions that the group has given this runner, and the fetching of their records."""

import asyncio
import time
from collections.abc import Iterable
from contextlib import suppress

from aiokafka import ConsumerRebalanceListener, ConsumerRecord, TopicPartition, errors

from segue.stream import metrics
from segue.stream.logs import describe, log, notice, seldom
from segue.stream.owner import FATAL, Owner, Shared
from segue.stream.probes import Health

RETRY_SECONDS = 0.25
QUEUE_BYTES = 1 << 20
_MISCONFIGURED = (errors.InvalidSessionTimeoutError, errors.InconsistentGroupProtocolError)


class Assignment(ConsumerRebalanceListener):  # type: ignore[misc]
    """Its callbacks never wait: aiokafka sends no heartbeat while one runs."""

    def __init__(self, shared: Shared) -> None:
        self.owners: dict[TopicPartition, Owner] = {}
        self.orphans: list[Owner] = []
        """Owners whose input has been deleted. Nobody can read that again, so they get a last commit."""
        self._shared = shared
        self._consumer = shared.consumer
        self._joined = False
        self._fetched_at = 0.0

    def on_partitions_revoked(self, revoked: Iterable[TopicPartition]) -> None:
        # A partition that comes straight back keeps its memory. If another worker had it in between,
        # its producer is fenced, so nothing stale can be committed.
        self._joined = False

    def on_partitions_assigned(self, assigned: set[TopicPartition]) -> None:
        has_input = bool(self._consumer.partitions_for_topic(self._shared.job.plan.input))
        for source in self.owners.keys() - assigned:
            owner = self.owners.pop(source)
            if has_input:
                owner.release()
            else:
                self.orphans.append(owner)
            with suppress(KeyError):
                metrics.LAG.remove(*self._shared.job.labels, source.partition)
        for source in assigned:
            if source not in self.owners:
                # An orphan that is still here has all that the partition's last owner knew.
                orphan = next((owner for owner in self.orphans if owner.source == source), None)
                if orphan is not None:
                    self.orphans.remove(orphan)
                self.owners[source] = orphan or Owner(self._shared, source)
            self.owners[source].seek()
        self._joined = True
        log.info("assigned", partitions=sorted(source.partition for source in assigned))

    async def fetch(self, wait: float) -> bool:
        """Wait up to `wait` seconds for records, and queue them. False if they must not be used yet."""
        consumer, layout = self._consumer, self._shared.layout
        hungry = [source for source, owner in self.owners.items() if owner.queued_bytes < QUEUE_BYTES]
        failure = None
        try:
            if hungry or not self.owners:
                # During a rebalance, `getmany` would wait past its own timeout.
                async with asyncio.timeout(wait + 1):
                    fetched = await consumer.getmany(*hungry, timeout_ms=wait * 1000)
                if self._joined:
                    await self._queue(fetched)
            else:
                await asyncio.sleep(wait)
        except TimeoutError:
            pass
        except (*FATAL, *_MISCONFIGURED):
            raise
        except errors.KafkaError as error:
            failure = error
            self._seek()
        has_records = any(owner.queue for owner in self.owners.values())
        if not await layout.refresh(has_records or failure is not None):
            return False
        async with self._shared.turn:
            for owner in self.owners.values():
                owner.follow_layout()
            if failure is not None:
                await self._recover(failure)
        return True

    def report(self, health: Health) -> None:
        """Update the metrics and the probes, and raise any owner's fatal error."""
        live, answered_at = 0, self._fetched_at if self.owners else time.time()
        for source, owner in self.owners.items():
            if owner.task.done():
                owner.task.result()
            live += owner.processor is not None
            if self._joined and (end := self._consumer.highwater(source)) is not None:
                position = owner.fetched if owner.processor is None else owner.processor.journal.position
                metrics.LAG.labels(*self._shared.job.labels, source.partition).set(max(0, end - position))
                answered_at = max(answered_at, self._consumer.last_poll_timestamp(source) / 1000)
            if owner.queue:
                answered_at = max(answered_at, self._shared.layout.answered_at)
        metrics.PARTITIONS.labels("live").set(live)
        metrics.PARTITIONS.labels("restoring").set(len(self.owners) - live)
        has_input = self._shared.job.plan.input in self._shared.layout.found
        health.report(self._joined and has_input and live == len(self.owners), answered_at)

    async def close(self) -> None:
        owners = [*self.owners.values(), *self.orphans]
        for owner in owners:
            owner.release()
        await asyncio.gather(*(owner.task for owner in owners), return_exceptions=True)

    async def _queue(self, fetched: dict[TopicPartition, list[ConsumerRecord]]) -> None:
        consumer = self._consumer
        if fetched:
            self._fetched_at = time.time()
        for source, owner in self.owners.items():
            if owner.processor is not None:
                owner.receive(fetched.get(source, []))
                # The position steps over transaction markers and aborted records. It is known, so
                # nothing else runs between the fetch and the end of this loop.
                owner.fetched = await consumer.position(source)
                if (end := consumer.highwater(source)) is not None:
                    position = owner.processor.journal.position
                    owner.hearing.advance(position, end, consumer.last_poll_timestamp(source) / 1000)

    def _seek(self) -> None:
        # A failed call drops the records that it had already taken from other partitions.
        for owner in self.owners.values():
            owner.seek()

    async def _recover(self, error: Exception) -> None:
        if not isinstance(error, errors.OffsetOutOfRangeError):
            if seldom("fetch"):
                log.warning("cannot read the input", error=describe(error))
            await asyncio.sleep(RETRY_SECONDS)
            return
        with suppress(errors.KafkaError, TimeoutError):
            async with asyncio.timeout(1):
                firsts = await self._consumer.beginning_offsets(list(error.args[0]))
            for source, first in firsts.items():
                owner = self.owners.get(source)
                # What has been fetched is worked on first, and a recreated topic has been dealt with.
                if owner and owner.processor and owner.processor.journal.position == error.args[0][source]:
                    message = "the input no longer holds the next record, so reading goes on from its start"
                    notice(
                        "input-lost", message, partition=source.partition, wanted=owner.fetched, first=first
                    )
                    owner.processor.journal.restart_at(first)
                    owner.rewind()
