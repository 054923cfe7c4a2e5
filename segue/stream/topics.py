"""Creates missing topics, with the cluster's own replication factor."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager
from typing import Any

from aiokafka import errors
from aiokafka.admin import AIOKafkaAdminClient, NewPartitions, NewTopic
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType

from segue.stream.connection import REQUEST_SECONDS, BrokerError, Connection

INPUT, BOUNDARIES, SEGMENTS = "asr.events", "topic.boundaries", "topic.segments"
PARTITIONS = 8
KAFKA_RECORD_BYTES = 1 << 20
RETRY_SECONDS = 0.05


class Topics:
    """A cluster's topics."""

    def __init__(self, admin: AIOKafkaAdminClient) -> None:
        self._admin = admin

    async def ensure(
        self, name: str, partitions: int = PARTITIONS, config: Mapping[str, str] | None = None
    ) -> int:
        """Create a topic unless it exists, and return how many partitions it has."""
        async with asyncio.timeout(2 * REQUEST_SECONDS):
            if name not in await _retried(self._admin.list_topics):
                topic = NewTopic(name, partitions, 1, topic_configs=dict(config or {}))
                # -1 asks for the cluster's default. aiokafka's constructor predates that, and rejects it.
                topic.replication_factor = -1
                [(_, code, message)] = (await _retried(self._admin.create_topics, [topic])).topic_errors
                if code not in (0, errors.TopicAlreadyExistsError.errno):
                    raise BrokerError(f"cannot create the topic {name}: {message}")
                # Asking for the topic by name before the brokers know it could auto-create it.
                while name not in await _retried(self._admin.list_topics):
                    await asyncio.sleep(RETRY_SECONDS)
            while not (found := (await _retried(self._admin.describe_topics, [name]))[0]["partitions"]):
                await asyncio.sleep(RETRY_SECONDS)
        return len(found)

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

    async def config(self, name: str) -> dict[str, str]:
        """A topic's settings; empty if this client may not read them."""
        [response] = await _retried(
            self._admin.describe_configs, [ConfigResource(ConfigResourceType.TOPIC, name)]
        )
        return {entry[0]: entry[1] for resource in response.resources for entry in resource[4]}


async def _retried(request: Callable[..., Awaitable[Any]], *arguments: object) -> Any:
    """The admin client asks any broker, even one that has just died, and gives up at once."""
    async with asyncio.timeout(2 * REQUEST_SECONDS):
        while True:
            try:
                return await request(*arguments)
            except (errors.NodeNotReadyError, errors.KafkaConnectionError, errors.RequestTimedOutError):
                await asyncio.sleep(RETRY_SECONDS)


@asynccontextmanager
async def topics_of(connection: Connection) -> AsyncIterator[Topics]:
    admin = AIOKafkaAdminClient(**connection.arguments)
    try:
        await admin.start()
        yield Topics(admin)
    finally:
        await admin.close()
