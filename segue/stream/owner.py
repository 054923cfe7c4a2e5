"""Keeps one assigned partition alive: restores it, commits for it, and starts again after any error."""

import asyncio
import time
from collections import deque
from typing import NamedTuple

from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition, errors

from segue.schemas import SegueError
from segue.stream import metrics
from segue.stream.connection import Connection
from segue.stream.journal import Journal
from segue.stream.layout import Layout
from segue.stream.logs import describe, log, notice
from segue.stream.processor import Job, Processor
from segue.stream.records import Outgoing
from segue.stream.silence import Hearing
from segue.stream.store import OFFSET_NOTE, Store

# Long enough for a worker that was fenced by a newer owner to hear of the rebalance, and not fence back.
RETRY_SECONDS = 1.0
FATAL = (
    SegueError,
    errors.TopicAuthorizationFailedError,
    errors.GroupAuthorizationFailedError,
    errors.TransactionalIdAuthorizationFailed,
    errors.ClusterAuthorizationFailedError,
)
_RECORD_BYTES = 32


class Shared(NamedTuple):
    """What all of a runner's owners use. Whoever holds `turn` may touch the processors."""

    job: Job
    connection: Connection
    consumer: AIOKafkaConsumer
    layout: Layout
    turn: asyncio.Lock


class Owner:
    """`processor` is None during a restore. `task` ends only on an error that no retry can cure."""

    def __init__(self, shared: Shared, source: TopicPartition) -> None:
        self.source = source
        self.processor: Processor | None = None
        self.fetched = 0
        """The offset of the next record to fetch."""
        self.queue: deque[ConsumerRecord] = deque()
        """The records that are fetched, and not yet given to the processor."""
        self.queued_bytes = 0
        self.hearing = Hearing()
        self.idle = asyncio.Event()
        """Set while no transaction is under way."""
        self._shared = shared
        self._careful_until = 0
        self._written_ids: list[str] = []
        self._store: Store | None = None
        self._session: asyncio.Task[None] | None = None
        self._survivor: Processor | None = None
        """The last processor, in case the state topic turns out to be gone."""
        self._commits: asyncio.Queue[tuple[list[Outgoing], int | None] | None] = asyncio.Queue()
        self.task = asyncio.create_task(self._keep())

    def receive(self, records: list[ConsumerRecord]) -> None:
        self.queue += records
        self.queued_bytes += size(records)

    def put_back(self, records: list[ConsumerRecord]) -> None:
        self.queue.extendleft(reversed(records))
        self.queued_bytes += size(records)

    def submit(self, processor: Processor, records: list[Outgoing], offset: int | None) -> None:
        """From any thread, while `idle`: start a transaction."""
        self.task.get_loop().call_soon_threadsafe(self._submit, processor, (records, offset))

    def distrust(self, processor: Processor) -> None:
        """From any thread, after a failure: restore, and look for the record that caused it."""
        self.task.get_loop().call_soon_threadsafe(self._submit, processor, None)

    def follow_layout(self) -> None:
        """Between turns: act on topics that an operator has recreated."""
        layout, topic = self._shared.layout, self.source.topic
        if self.processor is not None and self.processor.journal.follow_input(layout.id(topic)):
            message = "the input topic has been recreated, so reading starts at its beginning"
            notice("input-recreated", message, partition=self.source.partition)
            self.rewind()
        # A producer would wait for a deleted topic until its timeout, and cannot go on in a new one.
        if (
            self._session
            and self._store
            and self._written_ids != layout.written_ids
            and not self._store.ending
        ):
            self._session.cancel()

    def rewind(self) -> None:
        """Between turns: fetch again from where the processor is."""
        if self.processor is not None:
            self.processor.rewind()
            self.fetched = self.processor.journal.position
        self.queue, self.queued_bytes = deque(), 0
        self.hearing.lose_place()
        self.seek()

    def release(self) -> None:
        """Give the partition up. Whatever was not committed, the next owner does again."""
        self.processor = self._survivor = None
        self.task.cancel()

    def seek(self) -> None:
        """Set the consumer's place, which it forgets in a rebalance."""
        consumer = self._shared.consumer
        if self.source in consumer.assignment():
            consumer.seek(self.source, self.fetched)
            (consumer.pause if self.processor is None else consumer.resume)(self.source)

    def _submit(self, processor: Processor, commit: tuple[list[Outgoing], int | None] | None) -> None:
        if commit is None and self._survivor is processor:
            self._survivor = None
        if processor is not self.processor:
            return
        if commit is None:
            self._careful_until = self.fetched + 1
            self.processor = None
        self.idle.clear()
        self._commits.put_nowait(commit)

    async def _keep(self) -> None:
        shared, number = self._shared, self.source.partition
        while True:
            while number >= shared.layout.servable:
                await asyncio.sleep(RETRY_SECONDS / 4)
            self._written_ids = shared.layout.written_ids
            self._store = store = Store(shared.connection, shared.job.plan, number)
            self._session = session = asyncio.create_task(self._serve(store))
            try:
                await asyncio.wait([session])
                error = None if session.cancelled() else session.exception()
                if isinstance(error, FATAL):
                    raise error
                # Once a producer is fenced, aiokafka raises whatever its state leads to, assertions included.
                if error is not None:
                    cause = repr(error) if isinstance(error, errors.KafkaError | OSError) else describe(error)
                    log.warning("restoring a partition again", partition=number, error=cause)
                if store.ending or isinstance(error, errors.ProducerFenced):
                    self._survivor = None
                else:
                    self._survivor = self.processor or self._survivor
                self.processor = self._store = None
                self.seek()
            finally:
                session.cancel()
                await store.close()
            metrics.RECOVERIES.inc()
            await asyncio.sleep(0 if session.cancelled() else RETRY_SECONDS)

    async def _serve(self, store: Store) -> None:
        started, shared = time.monotonic(), self._shared
        state = await store.open()
        topic = shared.job.plan.state
        state_id = (await shared.layout.topics.find([topic]))[topic].id
        journal = Journal(self.source.partition, self.source.topic, topic, state)
        # A producer can commit to a recreated topic before it learns that the rest of the state is gone.
        is_whole = bool(state) and journal.checkpoint.state_id in ("", state_id)
        survivor = None if is_whole else self._survivor
        processor = survivor or await self._restore(journal, state, is_whole)
        async with shared.turn:
            if survivor is not None:
                processor.journal.lose_state(state)
                processor.rewrite()
            processor.journal.checkpoint.state_id = state_id
            self._commits = asyncio.Queue()
            self.processor, self._survivor = processor, None
            if survivor is None:
                self.hearing = Hearing()
            self.rewind()
            self.follow_layout()
            self.idle.set()
        seconds = time.monotonic() - started
        metrics.RESTORE_TIME.observe(seconds)
        log.info("restored", partition=self.source.partition, offset=self.fetched, seconds=round(seconds, 2))
        while (commit := await self._commits.get()) is not None:
            await store.write(*commit)
            processor.journal.committed()
            self.idle.set()

    async def _restore(self, journal: Journal, state: dict[bytes, bytes], is_whole: bool) -> Processor:
        shared, source = self._shared, self.source
        is_lost = not is_whole
        if not state:
            # Start at the group's offset, which an operator may have set, or else at the beginning.
            offsets = await shared.layout.topics.group_offsets(shared.job.plan.group, [source])
            first, note = offsets.get(source) or (
                (await shared.consumer.beginning_offsets([source]))[source],
                "",
            )
            journal.start_at(first)
            is_lost = note == OFFSET_NOTE
        if is_lost:
            message = "the state topic has been deleted: streams that were open start again, as new sessions"
            notice("state-lost", message, topic=shared.job.plan.state, partition=source.partition)
        return await asyncio.to_thread(shared.job.open, journal, state, self._careful_until)


def size(records: list[ConsumerRecord]) -> int:
    """How much work records are, in bytes."""
    return sum(record.serialized_value_size for record in records) + _RECORD_BYTES * len(records)
