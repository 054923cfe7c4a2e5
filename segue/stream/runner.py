"""Runs a job in a consumer group: gives each partition's records to its processor, and commits the work."""

import asyncio
import time
from contextlib import AsyncExitStack, suppress

from aiokafka import ConsumerRecord

from segue.stream.assignment import Assignment
from segue.stream.connection import Connection, client_id
from segue.stream.layout import Layout
from segue.stream.logs import describe, log, seldom, show_client_logs
from segue.stream.owner import Owner, Shared
from segue.stream.probes import Health
from segue.stream.processor import Job, Postponed, Processor
from segue.stream.schedule import Schedule
from segue.stream.settings import Settings
from segue.stream.topics import topics_of

# Under light load, records gather for this long, so that they share a fetch and a pass through the models.
SHORTEST_CYCLE = 0.02
HOUSEKEEPING_SECONDS = 0.25
STOP_SECONDS = 10
_DAY_MS = 24 * 3600 * 1000


class Runner:
    """`run` serves until `stop` is called."""

    def __init__(self, connection: Connection, settings: Settings, job: Job) -> None:
        self.health = Health()
        self._connection = connection
        self._settings = settings
        self._job = job
        self._schedule = Schedule(job.turn_bytes, settings.checkpoint_every)
        self._postponed = False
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
        connection, job = self._connection, self._job
        session_ms = int(self._settings.session_timeout * 1000)
        with connection.explained():
            async with AsyncExitStack() as stack:
                layout = Layout(await stack.enter_async_context(topics_of(connection)), job.plan)
                stack.callback(layout.close)
                await layout.prepare()
                await job.start(layout, stack)
                consumer = await stack.enter_async_context(
                    connection.consumer(
                        client_id=client_id(),
                        group_id=job.plan.group,
                        auto_offset_reset="none",
                        session_timeout_ms=session_ms,
                        heartbeat_interval_ms=min(session_ms // 6, 1000),
                        # With full queues nothing is fetched. The liveness probe is what finds a stall.
                        max_poll_interval_ms=_DAY_MS,
                        fetch_max_wait_ms=int(HOUSEKEEPING_SECONDS * 1000),
                        metadata_max_age_ms=3000,
                    )
                )
                shared = Shared(job, connection, consumer, layout, asyncio.Lock())
                assignment = Assignment(shared)
                stack.push_async_callback(assignment.close)
                stack.callback(show_client_logs, False)
                consumer.subscribe([job.plan.input], listener=assignment)
                show_client_logs(True)
                log.info("started", bootstrap=connection.bootstrap, group=job.plan.group)
                with suppress(asyncio.CancelledError):
                    await self._serve(assignment, shared)
                await self._commit_all(list(assignment.owners.values()), shared)
        log.info("stopped")

    async def _serve(self, assignment: Assignment, shared: Shared) -> None:
        tended_at = 0.0
        while not self._stopping:
            started = time.monotonic()
            usable = await assignment.fetch(self._wait(list(assignment.owners.values())))
            if orphans := list(assignment.orphans):
                await self._commit_all(orphans, shared, offsets=False)
                for owner in orphans:
                    if owner in assignment.orphans:
                        assignment.orphans.remove(owner)
                        owner.release()
            async with shared.turn:
                owners = list(assignment.owners.values())
                if tend := time.monotonic() - tended_at >= HOUSEKEEPING_SECONDS:
                    tended_at = time.monotonic()
                    assignment.report(self.health)
                await self._job.between_turns(
                    {owner.source.partition: owner.processor for owner in owners if owner.processor}, tend
                )
                if usable:
                    self._working = True
                    # In a thread, so that heartbeats and commits go on however long the models take.
                    has_input = shared.job.plan.input in shared.layout.found
                    await asyncio.to_thread(self._take_turns, owners, tend, has_input)
                    self._working = False
            await asyncio.sleep(started + SHORTEST_CYCLE - time.monotonic())

    def _wait(self, owners: list[Owner]) -> float:
        """How long a fetch may wait for records."""
        live = [(owner, owner.processor) for owner in owners if owner.processor is not None]
        if self._postponed:
            self._postponed = False
            return HOUSEKEEPING_SECONDS
        if any(owner.queue or processor.busy for owner, processor in live):
            return 0
        # Outputs that wait for a transaction to end should go soon after it.
        return (
            SHORTEST_CYCLE / 4
            if any(processor.journal.urgent for _, processor in live)
            else HOUSEKEEPING_SECONDS
        )

    def _take_turns(self, owners: list[Owner], tend: bool, has_input: bool) -> None:
        """Give each partition its turn, and start its transaction if one is due."""
        for owner, records in self._schedule.turns(owners):
            if (processor := owner.processor) is None:
                continue
            try:
                self._work(owner, processor, records)
                if tend:
                    processor.tend(owner.hearing.seconds)
                if owner.idle.is_set():
                    self._commit_if_due(owner, processor, has_input)
            except Exception as error:
                log.error(
                    "a partition's work failed", partition=owner.source.partition, error=describe(error)
                )
                owner.distrust(processor)
            self.health.beat()

    def _work(self, owner: Owner, processor: Processor, records: list[ConsumerRecord]) -> None:
        position = owner.queue[0].offset if owner.queue else owner.fetched
        if not records and not processor.busy and position == processor.journal.position:
            return
        started = time.thread_time()
        try:
            processor.apply(records, position, owner.hearing.seconds)
        except Postponed as reason:
            owner.put_back(records)
            self._postponed = True
            if seldom("postponed"):
                log.warning(str(reason), partition=owner.source.partition)
        else:
            self._schedule.worked(owner, records, time.thread_time() - started)

    def _commit_if_due(self, owner: Owner, processor: Processor, has_input: bool) -> None:
        journal, schedule = processor.journal, self._schedule
        if not journal.behind:
            return
        full = not has_input or schedule.checkpoint_is_due(owner)
        report = schedule.report_is_due(owner, journal.awaited)
        if full or report or journal.urgent:
            journal.awaited &= not (full or report)
            started = time.thread_time()
            commit = processor.commit(full)
            if commit.full:
                schedule.checkpointed(owner, time.thread_time() - started)
            owner.submit(
                processor, commit.records, commit.position if has_input and (commit.full or report) else None
            )

    async def _commit_all(self, owners: list[Owner], shared: Shared, offsets: bool = True) -> None:
        async def finish(owner: Owner) -> None:
            await owner.idle.wait()
            async with shared.turn:
                if (processor := owner.processor) is not None and processor.journal.behind:
                    commit = await asyncio.to_thread(processor.commit, True)
                    owner.submit(processor, commit.records, commit.position if offsets else None)
                    await asyncio.sleep(0)
            await owner.idle.wait()

        try:
            async with asyncio.timeout(STOP_SECONDS):
                await asyncio.gather(*(finish(owner) for owner in owners if owner.processor))
        except TimeoutError:
            log.warning("giving up partitions without a last commit: the next owner reads that input again")
