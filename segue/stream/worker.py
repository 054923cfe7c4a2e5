"""The Kafka worker: joins the group, and feeds each assigned partition's records to its engine."""

import asyncio
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import partial

from aiokafka import AIOKafkaConsumer, ConsumerRebalanceListener, ConsumerRecord, TopicPartition, errors

from segue.engine import Engine, Options
from segue.schemas.feeds import FeedDecoder
from segue.stream import metrics
from segue.stream.claims import Claims
from segue.stream.connection import Connection
from segue.stream.ledger import Commit
from segue.stream.logs import describe, log, notice, seldom, show_client_logs
from segue.stream.owner import FATAL, Owner
from segue.stream.partition import Partition
from segue.stream.probes import Health
from segue.stream.settings import Settings
from segue.stream.store import prepare_topics

# Under light load, records gather for this long, so that they share a fetch and a pass through the models.
SHORTEST_CYCLE = 0.02
# In a backlog, each partition gets turns of about this long.
TURN_SECONDS = 0.5
FEWEST_RECORDS, MOST_RECORDS = 16, 16384
HOUSEKEEPING_SECONDS = 0.25
# Full commits are spaced out, up to a limit, to take at most this share of the time.
CHECKPOINT_SHARE, MAX_CHECKPOINT_STRETCH = 0.1, 6
STOP_SECONDS = 10


class Worker(ConsumerRebalanceListener):  # type: ignore[misc]
    """Loads the model at once; `run` then serves until `stop` is called."""

    def __init__(self, connection: Connection, settings: Settings, options: Options) -> None:
        self.health = Health()
        self._connection = connection
        self._settings = settings.checked()
        self._new_engine = partial(Engine, options, scores=settings.scores is not None)
        FeedDecoder(settings.source_format)
        self._new_engine()
        self._claims = Claims()
        self._new_owner: Callable[[TopicPartition], Owner]
        self._owners: dict[TopicPartition, Owner] = {}
        self._joined = False
        self._turn_records = 256
        self._stopping = False
        self._working = False
        self._task: asyncio.Task[None] | None = None

    async def run(self) -> None:
        self._task = asyncio.create_task(self._connect_and_serve())
        try:
            await self._task
        except asyncio.CancelledError:
            if not self._stopping:
                raise

    def stop(self) -> None:
        """Finish the turn under way, commit, and leave the group."""
        if not self._stopping and not self._working and self._task is not None:
            self._task.cancel()
        self._stopping = True

    def on_partitions_revoked(self, revoked: Iterable[TopicPartition]) -> None:
        # A partition that comes straight back keeps its memory. If another worker had it in between,
        # its producer is fenced, so nothing stale can be committed.
        self._joined = False

    def on_partitions_assigned(self, assigned: set[TopicPartition]) -> None:
        for source in self._owners.keys() - assigned:
            self._owners.pop(source).release()
            with suppress(KeyError):
                metrics.LAG.remove(source.partition)
        for source in assigned:
            if source not in self._owners:
                self._owners[source] = self._new_owner(source)
            self._owners[source].seek()
        self._joined = True
        log.info("assigned", partitions=sorted(source.partition for source in assigned))

    async def _connect_and_serve(self) -> None:
        connection, settings = self._connection, self._settings
        session_ms = int(settings.session_timeout * 1000)
        with connection.explained():
            layout = await prepare_topics(connection, settings)
            async with (
                connection.consumer() as self._claim_reader,
                connection.consumer(
                    client_id=settings.client_id,
                    group_id=settings.group,
                    auto_offset_reset="none",
                    session_timeout_ms=session_ms,
                    heartbeat_interval_ms=min(session_ms // 6, 1000),
                    fetch_max_wait_ms=int(HOUSEKEEPING_SECONDS * 1000),
                    metadata_max_age_ms=30_000,
                ) as consumer,
            ):
                self._consumer: AIOKafkaConsumer = consumer
                self._new_owner = lambda source: Owner(
                    source, consumer, connection, settings, layout, self._claims, self._new_engine
                )
                self._claim_reader.assign([TopicPartition(settings.claims, 0)])
                consumer.subscribe([settings.input], listener=self)
                show_client_logs(True)
                log.info(
                    "started", bootstrap=connection.bootstrap, group=settings.group, input=settings.input
                )
                try:
                    with suppress(asyncio.CancelledError):
                        await self._serve()
                    await self._commit_all()
                finally:
                    show_client_logs(False)
                    for owner in self._owners.values():
                        owner.release()
                    await asyncio.gather(
                        *(owner.task for owner in self._owners.values()), return_exceptions=True
                    )
        log.info("stopped")

    async def _serve(self) -> None:
        tended_at = 0.0
        while not self._stopping:
            started = time.monotonic()
            batches = await self._fetch()
            if tend := time.monotonic() - tended_at >= HOUSEKEEPING_SECONDS:
                tended_at = time.monotonic()
                await self._tend()
            self._working = True
            for owner, (partition, records, position) in batches.items():
                await self._turn(owner, partition, records, position, tend)
            self._working = False
            await asyncio.sleep(started + SHORTEST_CYCLE - time.monotonic())

    async def _fetch(self) -> dict[Owner, tuple[Partition, Sequence[ConsumerRecord], int]]:
        consumer, limit = self._consumer, self._turn_records
        waiting = any(owner.partition and owner.partition.ledger.outbox for owner in self._owners.values())
        try:
            wait = SHORTEST_CYCLE / 4 if waiting else HOUSEKEEPING_SECONDS
            # During a rebalance, `getmany` would wait past its own timeout.
            async with asyncio.timeout(4 * HOUSEKEEPING_SECONDS):
                fetched = await consumer.getmany(timeout_ms=wait * 1000, max_records=limit)
            if not self._joined:
                return {}
            if sum(map(len, fetched.values())) == limit:
                # A backlog in one partition must not starve the others.
                for source in self._owners.keys() - fetched.keys():
                    fetched |= await consumer.getmany(source, max_records=limit)
        except TimeoutError:
            return {}
        except FATAL:
            raise
        except (errors.KafkaError, UnicodeError) as error:
            await self._refetch(error)
            return {}
        batches = {}
        for source, owner in self._owners.items():
            if (partition := owner.partition) is not None:
                # The position steps over transaction markers and aborted records. It is known, so
                # nothing else runs between the fetch and the end of this loop.
                owner.fetched = await consumer.position(source)
                if (end := consumer.highwater(source)) is not None:
                    partition.hearing.advance(owner.fetched, end, consumer.last_poll_timestamp(source) / 1000)
                batches[owner] = (partition, fetched.get(source, ()), owner.fetched)
        return batches

    async def _refetch(self, error: Exception) -> None:
        if isinstance(error, errors.OffsetOutOfRangeError):
            with suppress(errors.KafkaTimeoutError):
                for source, first in (await self._consumer.beginning_offsets(list(error.args[0]))).items():
                    if (owner := self._owners.get(source)) and owner.partition:
                        message = (
                            "the input no longer holds the next record, so reading goes on from its start"
                        )
                        notice(
                            "input-lost",
                            message,
                            partition=source.partition,
                            wanted=owner.fetched,
                            first=first,
                        )
                        owner.partition.ledger.restart_at(first)
                        owner.fetched = first
        elif isinstance(error, errors.InvalidSessionTimeoutError | errors.InconsistentGroupProtocolError):
            raise error
        else:
            if seldom("fetch"):
                log.warning("cannot read the input", error=describe(error))
            await asyncio.sleep(HOUSEKEEPING_SECONDS)
        # A failed call drops the records that it had already taken from other partitions.
        for owner in self._owners.values():
            owner.seek()

    async def _tend(self) -> None:
        for records in (await self._claim_reader.getmany()).values():
            for record in records:
                self._claims.read(record)
        live, answered_at = 0, 0.0 if self._owners else time.time()
        for source, owner in self._owners.items():
            if owner.task.done():
                owner.task.result()
            live += owner.partition is not None
            if owner.partition is not None and (end := self._consumer.highwater(source)) is not None:
                metrics.LAG.labels(source.partition).set(max(0, end - owner.fetched))
                # A partition with records in hand needs no answer from the broker.
                polled_at = (
                    time.time() if end > owner.fetched else self._consumer.last_poll_timestamp(source) / 1000
                )
                answered_at = max(answered_at, polled_at)
        metrics.OPEN_STREAMS.set(self._claims.open_streams())
        metrics.PARTITIONS.labels("live").set(live)
        metrics.PARTITIONS.labels("restoring").set(len(self._owners) - live)
        self.health.report(self._joined and live == len(self._owners), answered_at)

    async def _turn(
        self, owner: Owner, partition: Partition, records: Sequence[ConsumerRecord], position: int, tend: bool
    ) -> None:
        """Process a partition's records, and start a transaction if one is due."""
        if owner.partition is not partition:
            return
        ledger = partition.ledger
        try:
            started = time.monotonic()
            if records:
                # In a thread, so that heartbeats and commits go on however long the models take.
                await asyncio.to_thread(partition.apply, records, position)
                self._resize_turns(len(records), time.monotonic() - started)
            ledger.position = position
            if tend and (steps := partition.steps_for_silence()):
                await asyncio.to_thread(partition.step, steps)
            if owner.idle.is_set():
                full = ledger.behind and started - owner.checkpointed_at >= self._checkpoint_interval()
                if full or ledger.outbox or ledger.needs_full:
                    await self._commit(owner, partition, full)
        except Exception as error:
            log.error("the engine failed", partition=partition.number, error=describe(error))
            if owner.partition is partition:
                owner.distrust()

    async def _commit(self, owner: Owner, partition: Partition, full: bool) -> None:
        started = time.monotonic()
        commit: Commit = await asyncio.to_thread(partition.commit, full)
        if commit.offset is not None:
            owner.checkpointed_at = time.monotonic()
            owner.checkpoint_cost = owner.checkpointed_at - started
        if owner.partition is partition:
            owner.submit(commit)

    async def _commit_all(self) -> None:
        async def finish(owner: Owner) -> None:
            await owner.idle.wait()
            if owner.partition is not None and owner.partition.ledger.behind:
                async with one_at_a_time:
                    await self._commit(owner, owner.partition, full=True)
                await owner.idle.wait()

        one_at_a_time = asyncio.Lock()
        try:
            async with asyncio.timeout(STOP_SECONDS):
                await asyncio.gather(*(finish(owner) for owner in self._owners.values() if owner.partition))
        except TimeoutError:
            log.warning("stopping without a last commit: the next owner reads that input again")

    def _checkpoint_interval(self) -> float:
        least = self._settings.checkpoint_every
        needed = sum(owner.checkpoint_cost for owner in self._owners.values()) / CHECKPOINT_SHARE
        return min(max(least, needed), least * MAX_CHECKPOINT_STRETCH)

    def _resize_turns(self, records: int, seconds: float) -> None:
        if seconds > TURN_SECONDS or records >= self._turn_records:
            fitting = min(records * TURN_SECONDS / max(seconds, 1e-3), 4 * self._turn_records)
            self._turn_records = int(min(max(fitting, FEWEST_RECORDS), MOST_RECORDS))
