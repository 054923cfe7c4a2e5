"""Publish input events, and follow topics."""

import asyncio
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from functools import lru_cache
from typing import Self

import msgspec
from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, ConsumerRecord, TopicPartition
from aiokafka.partitioner import murmur2

from segue.schemas import BadEvent, InputEvent
from segue.stream.connection import REQUEST_SECONDS, Connection, stop_client
from segue.stream.topics import INPUT, PARTITIONS, topics_of

BATCH_BYTES = 256 << 10
DELIVERY_SECONDS = 4 * REQUEST_SECONDS


@lru_cache(maxsize=1 << 14)
def key_hash(key: bytes) -> int:
    """The hash by which Java's producer picks a key's partition. Cached: aiokafka's is pure Python."""
    hashed: int = murmur2(key) & 0x7FFFFFFF
    return hashed


class Publisher:
    """Sends input events to a topic, keyed by stream and in order. It creates the topic if need be.

    Use it with `async with`; leaving the block waits until Kafka has every event.
    """

    def __init__(self, connection: Connection, topic: str = INPUT, partitions: int = PARTITIONS) -> None:
        self._connection = connection
        self._topic = topic
        self._partitions = partitions
        self._pending: set[asyncio.Future[object]] = set()
        self._failure: BaseException | None = None

    async def __aenter__(self) -> Self:
        with self._connection.explained():
            async with topics_of(self._connection) as topics:
                self._partitions = await topics.ensure(self._topic, self._partitions)
            self._producer = AIOKafkaProducer(
                # The timeout is also how long events wait for a partition that has no leader.
                **self._connection.arguments | {"request_timeout_ms": DELIVERY_SECONDS * 1000},
                enable_idempotence=True,
                max_batch_size=BATCH_BYTES,
            )
            try:
                async with asyncio.timeout(DELIVERY_SECONDS):
                    await self._producer.start()
            except BaseException:
                await stop_client(self._producer)
                raise
        return self

    async def __aexit__(self, *_: object) -> None:
        try:
            await self.flush()
        finally:
            await stop_client(self._producer)

    async def publish(self, events: Iterable[InputEvent]) -> None:
        """Queue events, each of which names its stream. It waits only if the queue is full."""
        with self._connection.explained():
            for event in events:
                if self._failure is not None:
                    raise self._failure
                if not event.stream:
                    raise BadEvent("an event for Kafka needs a `stream`")
                key = event.stream.encode()
                delivery = await self._producer.send(
                    self._topic, msgspec.json.encode(event), key, key_hash(key) % self._partitions
                )
                self._pending.add(delivery)
                delivery.add_done_callback(self._delivered)

    async def flush(self) -> None:
        """Wait until Kafka has every event so far."""
        with self._connection.explained():
            if self._pending and self._failure is None:
                async with asyncio.timeout(DELIVERY_SECONDS):
                    await asyncio.wait(self._pending)
            if self._failure is not None:
                raise self._failure

    def _delivered(self, delivery: asyncio.Future[object]) -> None:
        self._pending.discard(delivery)
        if not delivery.cancelled():
            self._failure = delivery.exception() or self._failure


@asynccontextmanager
async def follow(
    connection: Connection, *topics: str, from_start: bool = False, to_end: bool = False
) -> AsyncIterator[AsyncIterator[ConsumerRecord]]:
    """Follow the committed records of topics, in no consumer group. Missing topics are created.

    The iterator gives every record that is sent once the block is entered, and with `from_start` all earlier
    ones first. With `to_end` it stops at the records that were there on entry.
    """
    with connection.explained():
        async with topics_of(connection) as admin:
            for topic in topics:
                await admin.ensure(topic)
        async with connection.consumer(metadata_max_age_ms=30_000) as consumer:
            consumer.subscribe(topics)
            async with asyncio.timeout(REQUEST_SECONDS):
                while {partition.topic for partition in consumer.assignment()} != set(topics):
                    await asyncio.sleep(0.01)
            ends = await consumer.end_offsets(list(consumer.assignment()))
            starts = await consumer.beginning_offsets(list(ends)) if from_start else ends
            yield _records(consumer, dict(starts), ends if to_end else None)


async def _records(
    consumer: AIOKafkaConsumer, positions: dict[TopicPartition, int], ends: dict[TopicPartition, int] | None
) -> AsyncIterator[ConsumerRecord]:
    assigned = None
    while ends is None or any(positions[partition] < end for partition, end in ends.items()):
        if consumer.assignment() != assigned:
            # When a topic gains partitions, aiokafka forgets its place in all of them.
            assigned = consumer.assignment()
            for partition, position in positions.items():
                consumer.seek(partition, position)
        batches = await consumer.getmany(timeout_ms=1000 if ends is None else 50, max_records=4096)
        if consumer.assignment() != assigned:
            continue
        for partition in batches if ends is None else ends:
            positions[partition] = await consumer.position(partition)
        for records in batches.values():
            for record in records:
                yield record
