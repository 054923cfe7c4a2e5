"""A partition's side of Kafka: fence its earlier owner, read its state, and write its transactions."""

import asyncio
import time
from typing import NamedTuple

from aiokafka import AIOKafkaProducer, TopicPartition

from segue.stream import metrics
from segue.stream.client import BATCH_BYTES, key_hash
from segue.stream.connection import REQUEST_SECONDS, BrokerError, Connection, stop_client
from segue.stream.journal import Commit
from segue.stream.settings import Settings
from segue.stream.topics import KAFKA_RECORD_BYTES, topics_of

COMMIT_SECONDS = 2 * REQUEST_SECONDS
OWN_RECORD_BYTES = 16 << 20
# A restore reads all that has not been compacted, and Kafka compacts only closed segments.
COMPACTED = {
    "cleanup.policy": "compact",
    "segment.bytes": str(32 << 20),
    "segment.ms": str(10 * 60_000),
    "min.cleanable.dirty.ratio": "0.2",
    "delete.retention.ms": str(60 * 60_000),
}
_ROOMY = {"max.message.bytes": str(OWN_RECORD_BYTES)}


class Layout(NamedTuple):
    """What the worker needs to know of its topics."""

    partitions: int
    record_bytes: int


async def prepare_topics(connection: Connection, settings: Settings) -> Layout:
    """Create the missing topics, and check those that the guarantees rest on."""
    async with topics_of(connection) as topics:
        partitions = await topics.ensure(settings.input, settings.partitions)
        for name in settings.outputs:
            await topics.ensure(name, settings.partitions)
        await topics.ensure(settings.dead_letters, 1, _ROOMY)
        await topics.ensure(settings.ticks, 1)
        await topics.ensure(settings.claims, 1, COMPACTED)
        if await topics.ensure(settings.state, partitions, COMPACTED | _ROOMY) < partitions:
            await topics.grow(settings.state, partitions)
        configs = [await topics.config(name) for name in (settings.state, settings.dead_letters)]
    if configs[0].get("cleanup.policy", "compact") != "compact":
        raise BrokerError(f"the topic {settings.state} would lose state: set its cleanup.policy to compact")
    limits = [int(config.get("max.message.bytes", KAFKA_RECORD_BYTES)) for config in configs]
    return Layout(partitions, min(*limits, OWN_RECORD_BYTES))


class Store:
    """After any error a store is closed, and a new one finds out what was committed."""

    def __init__(self, connection: Connection, settings: Settings, partition: int) -> None:
        self._connection = connection
        self._settings = settings
        self._partition = partition
        # The id is the partition's, not the worker's: aiokafka cannot have the group fence a stale worker.
        self._producer = AIOKafkaProducer(
            **connection.arguments,
            client_id=settings.client_id,
            transactional_id=f"{settings.group}.{settings.input}.{partition}",
            transaction_timeout_ms=COMMIT_SECONDS * 1000,
            max_batch_size=BATCH_BYTES,
            max_request_size=OWN_RECORD_BYTES,
            retry_backoff_ms=25,
        )

    async def open(self) -> dict[bytes, bytes]:
        """Fence the earlier owner, which settles its last transaction, and then read the state."""
        async with asyncio.timeout(COMMIT_SECONDS):
            await self._producer.start()
        source = TopicPartition(self._settings.state, self._partition)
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

    async def write(self, commit: Commit) -> None:
        """Write outputs, snapshots and the checkpoint, all or nothing."""
        producer, started = self._producer, time.monotonic()
        deliveries = []
        try:
            async with asyncio.timeout(COMMIT_SECONDS):
                await producer.begin_transaction()
                for topic, key, value, headers, partition in commit.records:
                    if partition is None:
                        partition = key_hash(key or b"") % len(await producer.partitions_for(topic))
                    deliveries.append(
                        await producer.send(topic, value, key, partition, headers=list(headers))
                    )
                if commit.offset is not None:
                    # Only for lag monitors: a restore trusts the checkpoint.
                    source = TopicPartition(self._settings.input, self._partition)
                    await producer.send_offsets_to_transaction({source: commit.offset}, self._settings.group)
                # aiokafka would commit a transaction even though one of its records had failed.
                for delivery in deliveries:
                    await delivery
                await producer.commit_transaction()
        finally:
            for delivery in deliveries:
                if not delivery.cancel() and not delivery.cancelled():
                    delivery.exception()
        metrics.COMMIT_TIME.observe(time.monotonic() - started)

    async def close(self) -> None:
        await stop_client(self._producer)
