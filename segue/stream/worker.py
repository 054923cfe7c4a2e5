"""The job of `segue serve`: an engine for each partition, and the reading of claims and forwarded records."""

import asyncio
from collections.abc import Mapping
from contextlib import AsyncExitStack
from functools import partial
from itertools import chain

from aiokafka import TopicPartition, errors

from segue.engine import Options
from segue.library import Engine
from segue.schemas import Boundary, Hint, Score, Segment
from segue.schemas.feeds import FeedDecoder
from segue.stream import metrics
from segue.stream.claims import Claims
from segue.stream.connection import REQUEST_SECONDS, Connection
from segue.stream.journal import Journal
from segue.stream.layout import Layout, Needed, Plan
from segue.stream.logs import describe, log, seldom
from segue.stream.owner import FATAL
from segue.stream.partition import Partition
from segue.stream.processor import Processor
from segue.stream.settings import Settings
from segue.stream.topics import COMPACTED, ROOMY
from segue.stream.wire import Wire


class Worker:
    """A `Job`. It loads the model at once."""

    turn_bytes = 16 << 10

    def __init__(self, connection: Connection, settings: Settings, options: Options) -> None:
        self._connection = connection
        self._settings = settings = settings.checked()
        topics = [
            *(Needed(name, settings.partitions) for name in dict.fromkeys(settings.outputs)),
            *([Needed(settings.excerpts_topic, settings.partitions)] if settings.excerpts else []),
            Needed(settings.ticks, 1),
            Needed(settings.claims, 1, COMPACTED),
            Needed(settings.forwarded, None, ROOMY),
        ]
        self.plan = Plan(settings.group, settings.input, settings.partitions, settings.dead_letters, topics)
        self.labels = (settings.group, "worker")
        self._new_engine = partial(
            Engine,
            options,
            scores=settings.scores is not None,
            hints=settings.hints is not None,
            excerpts=settings.excerpts,
            wait=False,
        )
        FeedDecoder(settings.source_format)
        self._wire = Wire(settings, connection)
        self._wire.register(Boundary, Segment, Hint, Score)
        self._new_engine()
        self._claims = Claims()
        self._partitions: dict[int, Partition] = {}
        self._claims_id = self._forwarded_id = ""

    async def start(self, layout: Layout, stack: AsyncExitStack) -> None:
        self._layout = layout
        stack.callback(self._claims.rounds.close)
        self._claim_reader = reader = await stack.enter_async_context(self._connection.consumer())
        self._forwarded_reader = await stack.enter_async_context(self._connection.consumer())
        self._claims.partitions, self._claims_id = layout.servable, layout.id(self._settings.claims)
        # A stream must not be opened here that another partition has had for long.
        reader.assign([source := TopicPartition(self._settings.claims, 0)])
        end = (await reader.end_offsets([source]))[source]
        while await asyncio.wait_for(reader.position(source), REQUEST_SECONDS) < end:
            await self._read_claims(wait_ms=20)

    def open(self, journal: Journal, state: Mapping[bytes, bytes], careful_until: int) -> Partition:
        return Partition(
            journal,
            state,
            self._settings,
            self._new_engine(),
            self._claims,
            self._wire,
            max_bytes=self._layout.record_bytes,
            careful_until=careful_until,
        )

    async def between_turns(self, processors: Mapping[int, Processor], tend: bool) -> None:
        layout, settings, claims = self._layout, self._settings, self._claims
        forwarded_id = layout.id(settings.forwarded) or self._forwarded_id
        if processors != self._partitions or forwarded_id != self._forwarded_id:
            self._partitions = {
                number: own for number, own in processors.items() if isinstance(own, Partition)
            }
            self._forwarded_id = forwarded_id
            claims.local = {number: partition.driver.tracks for number, partition in self._partitions.items()}
            self._seek_forwarded()
        claims.partitions = max(1, layout.servable)
        try:
            if (claims_id := layout.id(settings.claims) or self._claims_id) != self._claims_id:
                self._claims_id = claims_id
                claims.clear()
                self._claim_reader.seek(TopicPartition(settings.claims, 0), 0)
                for partition in self._partitions.values():
                    partition.claim_again()
            await self._read_claims()
            if tend:
                await self._read_forwarded()
        except FATAL:
            raise
        except errors.KafkaError as error:
            if seldom("own topics"):
                log.warning("cannot read the claims or the forwarded records", error=describe(error))
            self._seek_forwarded()
        if tend:
            if any(partition.needs_round for partition in self._partitions.values()):
                claims.rounds.start(self.plan, layout, self._forwarded_reader)
            claims.expire()
            metrics.OPEN_STREAMS.set(claims.open_streams())
            metrics.WAITING_STREAMS.set(
                sum(len(own.driver.engine.waiting) for own in self._partitions.values())
            )

    async def _read_claims(self, wait_ms: int = 0) -> None:
        for record in chain.from_iterable((await self._claim_reader.getmany(timeout_ms=wait_ms)).values()):
            self._claims.read(record)

    async def _read_forwarded(self) -> None:
        topic = self._settings.forwarded
        if ready := [
            TopicPartition(topic, number) for number, own in self._partitions.items() if not own.arrivals
        ]:
            for source, records in (await self._forwarded_reader.getmany(*ready)).items():
                self._partitions[source.partition].arrivals += records

    def _seek_forwarded(self) -> None:
        sources = {
            TopicPartition(self._settings.forwarded, number): own for number, own in self._partitions.items()
        }
        if sources:
            self._forwarded_reader.assign(list(sources))
        for source, partition in sources.items():
            partition.arrivals.clear()
            self._forwarded_reader.seek(source, partition.journal.follow_forwarded(self._forwarded_id))
