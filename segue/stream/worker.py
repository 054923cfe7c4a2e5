"""The Kafka worker: joins the group, and feeds each assigned partition's records to its engine."""

import asyncio
import time
from contextlib import suppress
from functools import partial
from itertools import chain

from aiokafka import AIOKafkaConsumer, TopicPartition

from segue.engine import Options
from segue.library import Engine
from segue.schemas.feeds import FeedDecoder
from segue.stream import metrics
from segue.stream.assignment import Assignment, Batch
from segue.stream.claims import Claims
from segue.stream.connection import Connection
from segue.stream.logs import describe, log, show_client_logs
from segue.stream.owner import Owner
from segue.stream.probes import Health
from segue.stream.settings import Settings
from segue.stream.store import prepare_topics

# Under light load, records gather for this long, so that they share a fetch and a pass through the models.
SHORTEST_CYCLE = 0.02
# In a backlog, each partition gets turns of about this much CPU time.
TURN_SECONDS = 0.5
FEWEST_RECORDS, MOST_RECORDS = 16, 16384
HOUSEKEEPING_SECONDS = 0.25
# Full commits are spaced out, up to a limit, to take at most this share of the time.
CHECKPOINT_SHARE, MAX_CHECKPOINT_STRETCH = 0.1, 6
STOP_SECONDS = 10


class Worker:
    """Loads the model at once; `run` then serves until `stop` is called."""

    def __init__(self, connection: Connection, settings: Settings, options: Options) -> None:
        self.health = Health()
        self._connection = connection
        self._settings = settings.checked()
        self._new_engine = partial(Engine, options, scores=settings.scores is not None)
        FeedDecoder(settings.source_format)
        self._new_engine()
        self._claims = Claims()
        self._owners: dict[TopicPartition, Owner] = {}
        self._turn_records = 256
        self._next_checkpoint_at = 0.0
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

    async def _connect_and_serve(self) -> None:
        connection, settings = self._connection, self._settings
        session_ms = int(settings.session_timeout * 1000)
        with connection.explained():
            layout = await prepare_topics(connection, settings)
            async with (
                connection.consumer() as claim_reader,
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
                assignment = Assignment(
                    consumer,
                    partial(Owner, consumer, connection, settings, layout, self._claims, self._new_engine),
                )
                self._owners = assignment.owners
                claim_reader.assign([TopicPartition(settings.claims, 0)])
                consumer.subscribe([settings.input], listener=assignment)
                show_client_logs(True)
                log.info("started", bootstrap=connection.bootstrap, group=settings.group)
                try:
                    with suppress(asyncio.CancelledError):
                        await self._serve(assignment, claim_reader)
                    await self._commit_all()
                finally:
                    show_client_logs(False)
                    await assignment.close()
        log.info("stopped")

    async def _serve(self, assignment: Assignment, claim_reader: AIOKafkaConsumer) -> None:
        tended_at = 0.0
        while not self._stopping:
            started = time.monotonic()
            # Outputs that wait for a transaction to end should go soon after it.
            unsent = any(
                owner.partition and owner.partition.journal.outbox for owner in self._owners.values()
            )
            wait = SHORTEST_CYCLE / 4 if unsent else HOUSEKEEPING_SECONDS
            batches = await assignment.fetch(wait, self._turn_records)
            if tend := time.monotonic() - tended_at >= HOUSEKEEPING_SECONDS:
                tended_at = time.monotonic()
                for record in chain.from_iterable((await claim_reader.getmany()).values()):
                    self._claims.read(record)
                metrics.OPEN_STREAMS.set(self._claims.open_streams())
                assignment.report(self.health)
            self._working = True
            # In a thread, so that heartbeats and commits go on however long the models take.
            await asyncio.to_thread(self._take_turns, batches, tend, self._checkpoint_interval())
            self._working = False
            await asyncio.sleep(started + SHORTEST_CYCLE - time.monotonic())

    def _take_turns(self, batches: list[Batch], tend: bool, checkpoint_interval: float) -> None:
        """Process each partition's records, and start its transaction if one is due."""
        for owner, partition, records, position in batches:
            if owner.partition is not partition:
                continue
            journal = partition.journal
            try:
                if records:
                    started = time.thread_time()
                    partition.apply(records, position)
                    self._resize_turns(len(records), time.thread_time() - started)
                journal.position = position
                if tend and (steps := partition.steps_for_silence()):
                    partition.step(steps)
                if owner.idle.is_set():
                    full = journal.behind and self._may_checkpoint(owner, checkpoint_interval)
                    if full or journal.outbox or journal.needs_full:
                        owner.commit(partition, full)
                    if full:
                        self._next_checkpoint_at = time.monotonic() + checkpoint_interval / 2 / len(batches)
            except Exception as error:
                log.error("the engine failed", partition=partition.number, error=describe(error))
                owner.distrust(partition)

    async def _commit_all(self) -> None:
        async def finish(owner: Owner) -> None:
            await owner.idle.wait()
            if (partition := owner.partition) is not None and partition.journal.behind:
                async with one_at_a_time:
                    await asyncio.to_thread(owner.commit, partition, True)
                await owner.idle.wait()

        one_at_a_time = asyncio.Lock()
        try:
            async with asyncio.timeout(STOP_SECONDS):
                await asyncio.gather(*(finish(owner) for owner in self._owners.values() if owner.partition))
        except TimeoutError:
            log.warning("stopping without a last commit: the next owner reads that input again")

    def _may_checkpoint(self, owner: Owner, interval: float) -> bool:
        """Partitions take turns, since all at once would hold up every boundary. None waits very long."""
        now = time.monotonic()
        return now - owner.checkpointed_at >= (interval if now >= self._next_checkpoint_at else 2 * interval)

    def _checkpoint_interval(self) -> float:
        least = self._settings.checkpoint_every
        needed = sum(owner.checkpoint_cost for owner in self._owners.values()) / CHECKPOINT_SHARE
        return min(max(least, needed), least * MAX_CHECKPOINT_STRETCH)

    def _resize_turns(self, records: int, seconds: float) -> None:
        if seconds > TURN_SECONDS or records >= self._turn_records:
            fitting = min(records * TURN_SECONDS / max(seconds, 1e-3), 4 * self._turn_records)
            self._turn_records = int(min(max(fitting, FEWEST_RECORDS), MOST_RECORDS))
