"""Keeps one assigned partition alive: restores it, commits for it, and starts again after any error."""

import asyncio
import time
from collections.abc import Callable

from aiokafka import AIOKafkaConsumer, TopicPartition, errors

from segue.library import Engine
from segue.schemas import SegueError
from segue.stream import metrics
from segue.stream.claims import Claims
from segue.stream.connection import Connection
from segue.stream.journal import Commit
from segue.stream.logs import describe, log
from segue.stream.partition import Partition
from segue.stream.settings import Settings
from segue.stream.store import Layout, Store, prepare_topics

# Long enough for a worker that was fenced by a newer owner to hear of the rebalance, and not fence back.
RETRY_SECONDS = 1.0
FATAL = (
    SegueError,
    errors.TopicAuthorizationFailedError,
    errors.GroupAuthorizationFailedError,
    errors.TransactionalIdAuthorizationFailed,
    errors.ClusterAuthorizationFailedError,
)


class Owner:
    """`partition` is None during a restore. `task` ends only on an error that no retry can cure."""

    def __init__(
        self,
        consumer: AIOKafkaConsumer,
        connection: Connection,
        settings: Settings,
        layout: Layout,
        claims: Claims,
        new_engine: Callable[[], Engine],
        source: TopicPartition,
    ) -> None:
        self.source = source
        self.partition: Partition | None = None
        self.fetched = 0
        """The offset of the next record to fetch."""
        self.idle = asyncio.Event()
        """Set while no transaction is under way."""
        self.checkpointed_at = time.monotonic()
        self.checkpoint_cost = 0.0
        self._consumer = consumer
        self._connection = connection
        self._settings = settings
        self._layout = layout
        self._claims = claims
        self._new_engine = new_engine
        self._careful_until = 0
        self._commits: asyncio.Queue[Commit | None] = asyncio.Queue()
        self.task = asyncio.create_task(self._keep())

    def commit(self, partition: Partition, full: bool) -> None:
        """From the engine's thread, while `idle`: start a transaction for what the partition has done."""
        started = time.thread_time()
        commit = partition.commit(full)
        if commit.offset is not None:
            self.checkpointed_at, self.checkpoint_cost = time.monotonic(), time.thread_time() - started
        self.task.get_loop().call_soon_threadsafe(self._submit, partition, commit)

    def distrust(self, partition: Partition) -> None:
        """From the engine's thread, after a failure: restore, and look for the stream that caused it."""
        self.task.get_loop().call_soon_threadsafe(self._submit, partition, None)

    def release(self) -> None:
        """Give the partition up. Whatever was not committed, the next owner does again."""
        self._drop()
        self.task.cancel()

    def seek(self) -> None:
        """Set the consumer's place, which it forgets in a rebalance."""
        if self.source in self._consumer.assignment():
            self._consumer.seek(self.source, self.fetched)
            (self._consumer.pause if self.partition is None else self._consumer.resume)(self.source)

    def _submit(self, partition: Partition, commit: Commit | None) -> None:
        if partition is not self.partition:
            return
        if commit is None:
            self._careful_until = self.fetched + 1
            self._drop()
        self.idle.clear()
        self._commits.put_nowait(commit)

    def _drop(self) -> None:
        if self.partition is not None:
            self.partition = None
            del self._claims.local[self.source.partition]
        self.seek()

    async def _keep(self) -> None:
        while True:
            store = Store(self._connection, self._settings, self.source.partition)
            try:
                await self._restore(store)
                while (commit := await self._commits.get()) is not None:
                    await store.write(commit)
                    self.idle.set()
            except FATAL:
                raise
            # Once a producer is fenced, aiokafka raises whatever its state leads to, assertions included.
            except Exception as error:
                cause = repr(error) if isinstance(error, errors.KafkaError | OSError) else describe(error)
                log.warning("restoring a partition again", partition=self.source.partition, error=cause)
                self._drop()
            finally:
                await store.close()
            metrics.RECOVERIES.inc()
            await asyncio.sleep(RETRY_SECONDS)

    async def _restore(self, store: Store) -> None:
        started, number = time.monotonic(), self.source.partition
        if number >= self._layout.partitions:
            self._layout = await prepare_topics(self._connection, self._settings)
        state = await store.open()
        first = 0 if state else await self._first_offset()
        partition = await asyncio.to_thread(
            Partition,
            number,
            self._settings,
            self._new_engine(),
            self._claims,
            state,
            first=first,
            record_bytes=self._layout.record_bytes,
            careful_until=self._careful_until,
        )
        self._commits = asyncio.Queue()
        self.partition, self.fetched = partition, partition.journal.position
        self._claims.local[number] = partition.gate.tracks
        self.idle.set()
        self.seek()
        seconds = time.monotonic() - started
        metrics.RESTORE_TIME.observe(seconds)
        streams = len(partition.gate.tracks)
        log.info(
            "restored", partition=number, streams=streams, offset=self.fetched, seconds=round(seconds, 2)
        )

    async def _first_offset(self) -> int:
        """With no state, start where an operator has put the group, or else at the beginning."""
        offset: int | None = await self._consumer.committed(self.source)
        return (
            (await self._consumer.beginning_offsets([self.source]))[self.source] if offset is None else offset
        )
