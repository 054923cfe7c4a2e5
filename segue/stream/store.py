"""A partition's side of Kafka: fence its earlier owner, read its state, and write its transactions."""

import asyncio
import time

from aiokafka import AIOKafkaProducer, TopicPartition

from segue.stream import metrics
from segue.stream.client import BATCH_BYTES, key_hash
from segue.stream.connection import REQUEST_SECONDS, Connection, client_id, stop_client
from segue.stream.layout import Plan
from segue.stream.records import Outgoing
from segue.stream.topics import OWN_RECORD_BYTES

COMMIT_SECONDS = 2 * REQUEST_SECONDS
# Beside the group's offsets, it tells a job that has lost its state from one that an operator has placed.
OFFSET_NOTE = "segue"


class Store:
    """After any error a store is closed, and a new one finds out what was committed."""

    def __init__(self, connection: Connection, plan: Plan, partition: int) -> None:
        self.ending = False
        """Whether the transaction under way may have been committed."""
        self._connection = connection
        self._plan = plan
        self._partition = partition
        # The id is the partition's, not the worker's: aiokafka cannot have the group fence a stale worker.
        self._producer = AIOKafkaProducer(
            **connection.arguments,
            client_id=client_id(),
            transactional_id=f"{plan.group}.{plan.input}.{partition}",
            transaction_timeout_ms=COMMIT_SECONDS * 1000,
            max_batch_size=BATCH_BYTES,
            max_request_size=OWN_RECORD_BYTES,
            retry_backoff_ms=25,
        )

    async def open(self) -> dict[bytes, bytes]:
        """Fence the earlier owner, which settles its last transaction, and then read the state."""
        async with asyncio.timeout(COMMIT_SECONDS):
            await self._producer.start()
        source = TopicPartition(self._plan.state, self._partition)
        state: dict[bytes, bytes] = {}
        async with self._connection.consumer(
            fetch_max_wait_ms=10, max_partition_fetch_bytes=8 << 20
        ) as reader:
            reader.assign([source])
            # A new leader can report a stale end in a fetch, but not here. This end, in turn, stops short
            # of an open transaction. So both must be reached.
            end = (await reader.end_offsets([source]))[source]
            position = -1
            async with asyncio.timeout(COMMIT_SECONDS) as stall:
                while reader.highwater(source) is None or position < max(end, reader.highwater(source)):
                    for record in (await reader.getmany(timeout_ms=10)).get(source, ()):
                        if record.value is None:
                            state.pop(record.key, None)
                        elif record.key is not None:
                            state[record.key] = record.value
                    if position < (position := await reader.position(source)):
                        stall.reschedule(asyncio.get_running_loop().time() + COMMIT_SECONDS)
        return state

    async def write(self, records: list[Outgoing], offset: int | None) -> None:
        """Write outputs, snapshots, the checkpoint and the group's `offset`, all or nothing."""
        producer, started = self._producer, time.monotonic()
        deliveries = []
        try:
            async with asyncio.timeout(COMMIT_SECONDS):
                await producer.begin_transaction()
                for topic, key, value, headers, partition in records:
                    if partition is None:
                        partition = key_hash(key or b"") % len(await producer.partitions_for(topic))
                    deliveries.append(
                        await producer.send(topic, value, key, partition, headers=list(headers))
                    )
                if offset is not None:
                    # Only for lag monitors: a restore trusts the checkpoint.
                    source = TopicPartition(self._plan.input, self._partition)
                    await producer.send_offsets_to_transaction(
                        {source: (offset, OFFSET_NOTE)}, self._plan.group
                    )
                # aiokafka would commit a transaction even though one of its records had failed.
                for delivery in deliveries:
                    await delivery
                self.ending = True
                await producer.commit_transaction()
                self.ending = False
        finally:
            for delivery in deliveries:
                if not delivery.cancel() and not delivery.cancelled():
                    delivery.exception()
        metrics.COMMIT_TIME.observe(time.monotonic() - started)

    async def close(self) -> None:
        await stop_client(self._producer)
