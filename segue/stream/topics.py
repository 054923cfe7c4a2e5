"""Creates missing topics, with the cluster's own replication factor."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager
from functools import partial
from typing import Any

from aiokafka import TopicPartition, errors
from aiokafka.admin import AIOKafkaAdminClient, NewPartitions, NewTopic
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType

from segue.schemas import Boundary, Hint, Segment, Summary
from segue.schemas.routes import ROUTES
from segue.stream.connection import REQUEST_SECONDS, BrokerError, Connection
from segue.stream.metadata import Found, Lookup, found

INPUT = "asr.events"
BOUNDARIES, SEGMENTS, HINTS, SUMMARIES = (
    str(ROUTES[kind].topic) for kind in (Boundary, Segment, Hint, Summary)
)
PARTITIONS = 8
KAFKA_RECORD_BYTES = 1 << 20
RETRY_SECONDS = 0.05

# The most that Confluent Cloud and MSK Serverless allow.
OWN_RECORD_BYTES = 8 << 20
ROOMY = {"max.message.bytes": str(OWN_RECORD_BYTES)}
# A restore reads all that has not been compacted, and Kafka compacts only closed segments.
COMPACTED = {
    "cleanup.policy": "compact",
    "segment.bytes": str(50 << 20),
    "segment.ms": str(10 * 60_000),
    "min.cleanable.dirty.ratio": "0.2",
    "delete.retention.ms": str(60 * 60_000),
}
# When a cluster's policy refuses a topic, it is asked for with fewer and fewer of its settings.
_FALLBACKS = (
    ("cleanup.policy", "max.message.bytes", "segment.bytes"),
    ("cleanup.policy", "max.message.bytes"),
    ("cleanup.policy",),
)
_REFUSED_SETTINGS = (errors.PolicyViolationError.errno, errors.InvalidConfigurationError.errno)


class Topics:
    """A cluster's topics."""

    def __init__(self, admin: AIOKafkaAdminClient) -> None:
        self._admin = admin

    async def ensure(
        self, name: str, partitions: int = PARTITIONS, config: Mapping[str, str] | None = None
    ) -> int:
        """Create a topic unless it exists, and return how many partitions it has."""
        async with asyncio.timeout(2 * REQUEST_SECONDS):
            if not (topic := (await self.find([name])).get(name)):
                await self._create(name, partitions, dict(config or {}))
                while not (topic := (await self.find([name])).get(name)):
                    await asyncio.sleep(RETRY_SECONDS)
        return topic.partitions

    async def find(self, names: list[str]) -> dict[str, Found]:
        """Those of some topics that exist."""
        return found(await _retried(self._admin._send_request, Lookup(names)))

    async def grow(self, name: str, partitions: int) -> None:
        """Give a topic more partitions, unless another client just has."""
        try:
            await _retried(self._admin.create_partitions, {name: NewPartitions(partitions)})
        except errors.InvalidPartitionsError:
            return

    async def delete_all(self, prefix: str) -> None:
        await self._admin.delete_topics(
            [name for name in await self._admin.list_topics() if name.startswith(prefix)]
        )

    async def group_offsets(
        self, group: str, sources: list[TopicPartition]
    ) -> dict[TopicPartition, tuple[int, str]]:
        """A group's offsets, where it has any, and the notes that were committed with them."""
        offsets = await _retried(partial(self._admin.list_consumer_group_offsets, partitions=sources), group)
        return {source: (offset, note) for source, (offset, note) in offsets.items() if offset >= 0}

    async def config(self, name: str) -> dict[str, str]:
        """A topic's settings; empty if this client may not read them."""
        [response] = await _retried(
            self._admin.describe_configs, [ConfigResource(ConfigResourceType.TOPIC, name)]
        )
        return {entry[0]: entry[1] for resource in response.resources for entry in resource[4]}

    async def configure(self, name: str, config: Mapping[str, str]) -> None:
        """Replace a topic's settings, if this client may."""
        await _retried(
            self._admin.alter_configs, [ConfigResource(ConfigResourceType.TOPIC, name, dict(config))]
        )

    async def _create(self, name: str, partitions: int, config: dict[str, str]) -> None:
        for kept in (config, *_FALLBACKS):
            topic = NewTopic(
                name, partitions, 1, topic_configs={key: config[key] for key in kept if key in config}
            )
            # -1 asks for the cluster's default. aiokafka's constructor predates that, and rejects it.
            topic.replication_factor = -1
            [(_, code, message)] = (await _retried(self._admin.create_topics, [topic])).topic_errors
            if code not in _REFUSED_SETTINGS:
                break
        if code not in (0, errors.TopicAlreadyExistsError.errno):
            raise BrokerError(f"cannot create the topic {name}: {message}")


async def _retried(request: Callable[..., Awaitable[Any]], *arguments: object) -> Any:
    """The admin client asks any broker, even one that has just died, and gives up at once."""
    async with asyncio.timeout(2 * REQUEST_SECONDS):
        while True:
            try:
                return await request(*arguments)
            except (
                errors.NodeNotReadyError,
                errors.KafkaConnectionError,
                errors.RequestTimedOutError,
                errors.GroupCoordinatorNotAvailableError,
                errors.GroupLoadInProgressError,
                errors.NotCoordinatorForGroupError,
            ):
                await asyncio.sleep(RETRY_SECONDS)


@asynccontextmanager
async def topics_of(connection: Connection) -> AsyncIterator[Topics]:
    admin = AIOKafkaAdminClient(**connection.arguments)
    try:
        try:
            await admin.start()
        except errors.KafkaConnectionError:
            await connection.probe()
            raise
        yield Topics(admin)
    finally:
        await admin.close()
