"""The topics that a job needs. They are created at the start, and again if an operator deletes one."""

import asyncio
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

from aiokafka import errors

from segue.stream.connection import BrokerError
from segue.stream.logs import log, notice, seldom
from segue.stream.metadata import Found
from segue.stream.topics import COMPACTED, KAFKA_RECORD_BYTES, OWN_RECORD_BYTES, ROOMY, Topics

# Records are worked on only if their topic was the same one this recently. No topic is recreated faster.
FRESH_SECONDS = 0.1
SURVEY_SECONDS = 1.0
LOOKUP_SECONDS = 2.0
# Looking up a topic takes time for each partition, so large ones are looked up less often.
PARTITIONS_PER_SECOND = 500
REPAIR_SECONDS = 2.0


class Needed(NamedTuple):
    """A topic that a job writes. With no `partitions`, it mirrors the input's."""

    name: str
    partitions: int | None
    config: Mapping[str, str] = {}


class Plan(NamedTuple):
    """Where a job reads and writes. `partitions` is for an input that has to be created."""

    group: str
    input: str
    partitions: int
    dead_letters: str
    others: list[Needed]

    @property
    def state(self) -> str:
        return f"{self.group}.state"

    @property
    def written(self) -> list[Needed]:
        return [
            *self.others,
            Needed(self.dead_letters, 1, ROOMY),
            Needed(self.state, None, COMPACTED | ROOMY),
        ]


class Layout:
    """A plan's topics, as last seen."""

    def __init__(self, topics: Topics, plan: Plan) -> None:
        self.found: dict[str, Found] = {}
        self.record_bytes = KAFKA_RECORD_BYTES
        """The largest record that the job's own topics take."""
        self.written_ids: list[str] = []
        """Changes once a written topic has been recreated, and is fit for use."""
        self.servable = 0
        """The input's partitions that have their own in every topic that mirrors it."""
        self.answered_at = 0.0
        self.topics = topics
        self._plan = plan
        self._names = [plan.input, *(topic.name for topic in plan.written)]
        self._retired: set[str] = set()
        self._input_seen_at = self._surveyed_at = 0.0
        self._repair: asyncio.Task[None] | None = None

    def id(self, topic: str) -> str:
        return self.found[topic].id if topic in self.found else ""

    async def prepare(self) -> None:
        """Create the missing topics, and check those that the guarantees rest on."""
        await self.topics.ensure(self._plan.input, self._plan.partitions)
        await self._look_up(self._names)
        await self._provide()

    async def refresh(self, fetched: bool) -> bool:
        """Look for an operator's changes. False if records just fetched may be from a recreated input."""
        now, plan = time.monotonic(), self._plan
        slack = self.servable / PARTITIONS_PER_SECOND
        survey = now - self._surveyed_at > SURVEY_SECONDS + slack * len(self._names)
        if not survey and not (fetched and now - self._input_seen_at > FRESH_SECONDS + slack):
            return True
        try:
            async with asyncio.timeout(LOOKUP_SECONDS):
                await self._look_up(self._names if survey else [plan.input])
        except (errors.KafkaError, TimeoutError):
            return False
        self._input_seen_at, self.answered_at = now, time.time()
        if survey:
            self._surveyed_at = now
            if plan.input not in self.found and seldom("no input"):
                log.warning("waiting for the input topic, which has been deleted", topic=plan.input)
            if self._needs_repair() and (self._repair is None or self._repair.done()):
                self._repair = asyncio.create_task(self._try_to_provide())
        return True

    def close(self) -> None:
        if self._repair is not None:
            self._repair.cancel()

    def _needs_repair(self) -> bool:
        plan, found = self._plan, self.found
        if any(topic.name not in found for topic in plan.written):
            return True
        grown = plan.input in found and found[plan.input].partitions > self.servable
        return grown or self.written_ids != [self.id(topic.name) for topic in plan.written]

    async def _look_up(self, names: list[str]) -> None:
        found = await self.topics.find(names)
        for name in names:
            old, new = self.found.get(name), found.get(name)
            if new is None:
                self.found.pop(name, None)
            # A broker that has just started can still show a topic that has been replaced.
            elif new.id not in self._retired:
                self.found[name] = new
                if old is not None and old.id != new.id and old.id:
                    self._retired.add(old.id)

    async def _try_to_provide(self) -> None:
        try:
            await self._provide()
        except (errors.KafkaError, BrokerError, TimeoutError) as error:
            log.error("cannot provide the topics", error=str(error) or type(error).__name__)
        await asyncio.sleep(REPAIR_SECONDS)

    async def _provide(self) -> None:
        plan, topics, running = self._plan, self.topics, bool(self.written_ids)
        wanted = self.found[plan.input].partitions if plan.input in self.found else self.servable
        servable = wanted
        for name, partitions, config in plan.written:
            if running and name not in self.found:
                notice("topic-deleted", "a topic has been deleted, and is created again", topic=name)
            count = await topics.ensure(name, partitions or wanted, config)
            if partitions is None and count < wanted:
                servable = min(servable, await self._grow(name, count, wanted))
        configs = [await topics.config(name) for name in (plan.state, plan.dead_letters)]
        if configs[0].get("cleanup.policy", "compact") != "compact":
            if running:
                # A broker that creates topics unasked has brought it back, with its own defaults.
                with suppress(errors.KafkaError):
                    await topics.configure(plan.state, {"cleanup.policy": "compact", **ROOMY})
            raise BrokerError(f"the topic {plan.state} would lose state: set its cleanup.policy to compact")
        limits = [int(config.get("max.message.bytes", KAFKA_RECORD_BYTES)) for config in configs]
        await self._look_up(self._names)
        self.record_bytes, self.servable = min(*limits, OWN_RECORD_BYTES), servable
        self.written_ids = [self.id(topic.name) for topic in plan.written]

    async def _grow(self, name: str, count: int, wanted: int) -> int:
        try:
            await self.topics.grow(name, wanted)
        except (errors.TopicAuthorizationFailedError, errors.PolicyViolationError):
            if seldom(("partitions", name)):
                message = "the input's new partitions wait: add as many to this topic, or allow Alter on it"
                notice("partitions", message, topic=name, partitions=wanted)
            return count
        return wanted
