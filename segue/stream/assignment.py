"""The partitions that the group has given this worker, and the records fetched from them."""

import asyncio
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import NamedTuple

from aiokafka import AIOKafkaConsumer, ConsumerRebalanceListener, ConsumerRecord, TopicPartition, errors

from segue.stream import metrics
from segue.stream.logs import describe, log, notice, seldom
from segue.stream.owner import FATAL, Owner
from segue.stream.partition import Partition
from segue.stream.probes import Health

RETRY_SECONDS = 0.25
_MISCONFIGURED = (errors.InvalidSessionTimeoutError, errors.InconsistentGroupProtocolError)


class Batch(NamedTuple):
    """A live partition's new records, if any. It is void once its owner has another `partition`."""

    owner: Owner
    partition: Partition
    records: Sequence[ConsumerRecord]
    position: int


class Assignment(ConsumerRebalanceListener):  # type: ignore[misc]
    """Its callbacks never wait: aiokafka sends no heartbeat while one runs."""

    def __init__(self, consumer: AIOKafkaConsumer, new_owner: Callable[[TopicPartition], Owner]) -> None:
        self.owners: dict[TopicPartition, Owner] = {}
        self._consumer = consumer
        self._new_owner = new_owner
        self._joined = False
        self._fetched_at = 0.0

    def on_partitions_revoked(self, revoked: Iterable[TopicPartition]) -> None:
        # A partition that comes straight back keeps its memory. If another worker had it in between,
        # its producer is fenced, so nothing stale can be committed.
        self._joined = False

    def on_partitions_assigned(self, assigned: set[TopicPartition]) -> None:
        for source in self.owners.keys() - assigned:
            self.owners.pop(source).release()
            with suppress(KeyError):
                metrics.LAG.remove(source.partition)
        for source in assigned:
            if source not in self.owners:
                self.owners[source] = self._new_owner(source)
            self.owners[source].seek()
        self._joined = True
        log.info("assigned", partitions=sorted(source.partition for source in assigned))

    async def fetch(self, wait: float, limit: int) -> list[Batch]:
        """Wait up to `wait` seconds for records, and take up to `limit` from each partition."""
        consumer = self._consumer
        try:
            # During a rebalance, `getmany` would wait past its own timeout.
            async with asyncio.timeout(wait + 1):
                fetched = await consumer.getmany(timeout_ms=wait * 1000, max_records=limit)
            if not self._joined:
                return []
            if sum(map(len, fetched.values())) == limit:
                # A backlog in one partition must not starve the others.
                for source in self.owners.keys() - fetched.keys():
                    fetched |= await consumer.getmany(source, max_records=limit)
        except TimeoutError:
            return []
        except (*FATAL, *_MISCONFIGURED):
            raise
        except (errors.KafkaError, UnicodeError) as error:
            await self._recover(error)
            return []
        if fetched:
            self._fetched_at = time.time()
        batches = []
        for source, owner in self.owners.items():
            if (partition := owner.partition) is not None:
                # The position steps over transaction markers and aborted records. It is known, so
                # nothing else runs between the fetch and the end of this loop.
                owner.fetched = await consumer.position(source)
                if (end := consumer.highwater(source)) is not None:
                    partition.hearing.advance(owner.fetched, end, consumer.last_poll_timestamp(source) / 1000)
                batches.append(Batch(owner, partition, fetched.get(source, ()), owner.fetched))
        return batches

    def report(self, health: Health) -> None:
        """Update the metrics and the probes, and raise any owner's fatal error."""
        live, answered_at = 0, self._fetched_at if self.owners else time.time()
        for source, owner in self.owners.items():
            if owner.task.done():
                owner.task.result()
            live += owner.partition is not None
            if self._joined and (end := self._consumer.highwater(source)) is not None:
                metrics.LAG.labels(source.partition).set(max(0, end - owner.fetched))
                answered_at = max(answered_at, self._consumer.last_poll_timestamp(source) / 1000)
        metrics.PARTITIONS.labels("live").set(live)
        metrics.PARTITIONS.labels("restoring").set(len(self.owners) - live)
        health.report(self._joined and live == len(self.owners), answered_at)

    async def close(self) -> None:
        for owner in self.owners.values():
            owner.release()
        await asyncio.gather(*(owner.task for owner in self.owners.values()), return_exceptions=True)

    async def _recover(self, error: Exception) -> None:
        if isinstance(error, errors.OffsetOutOfRangeError):
            with suppress(errors.KafkaTimeoutError):
                for source, first in (await self._consumer.beginning_offsets(list(error.args[0]))).items():
                    self._skip_lost_input(source, first)
        else:
            if seldom("fetch"):
                log.warning("cannot read the input", error=describe(error))
            await asyncio.sleep(RETRY_SECONDS)
        # A failed call drops the records that it had already taken from other partitions.
        for owner in self.owners.values():
            owner.seek()

    def _skip_lost_input(self, source: TopicPartition, first: int) -> None:
        if (owner := self.owners.get(source)) and owner.partition:
            message = "the input no longer holds the next record, so reading goes on from its start"
            notice("input-lost", message, partition=source.partition, wanted=owner.fetched, first=first)
            owner.partition.journal.restart_at(first)
            owner.fetched = first
