"""The engine as a Faust agent, with its state in a Faust table.

Faust's own exactly-once mode loses and repeats records, so this is at least once, with harmless replays. A
record's outputs are acknowledged before the table notes the record, a noted record is skipped, and any other
gives the same outputs again, ids included.

A snapshot for every record would swamp the changelog. So the table holds a stream's latest snapshot and the
records since, and one watermark for each partition, which covers the streams that have ended.
"""

import asyncio
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import msgspec
from aiokafka.errors import KafkaError

from segue.engine import Options
from segue.library import Engine
from segue.schemas import BadModel, BadSnapshot, Boundary, Hint, OutputEvent, Score, Segment
from segue.schemas.errors import needs_extra
from segue.stream.connection import Connection
from segue.stream.driver import Driver
from segue.stream.limits import Refusal, stream_key
from segue.stream.logs import log
from segue.stream.processor import Postponed
from segue.stream.records import Message, Outgoing, dead_letter, headers_of, session_name, stream_of
from segue.stream.settings import Settings
from segue.stream.topics import KAFKA_RECORD_BYTES
from segue.stream.wire import Wire

with needs_extra("faust"):
    from faust.exceptions import ProducerSendError
    from faust.transport.drivers.aiokafka import AIOKafkaConsumerThread, Consumer

TABLE = "segue-state"
FORMAT_VERSION = 1
RECORDS_PER_SNAPSHOT = 64
RETRY_SECONDS = 1.0


class _Saved(msgspec.Struct, array_like=True):
    version: int
    offset: int
    """The last record that the snapshots hold."""
    engine: bytes
    decoder: bytes


class _CommittedThread(AIOKafkaConsumerThread):  # type: ignore[misc]
    def _create_worker_consumer(self, transport: Any) -> Any:
        consumer = super()._create_worker_consumer(transport)
        consumer._isolation_level = "read_committed"
        return consumer


class _CommittedConsumer(Consumer):  # type: ignore[misc]
    """Outside its exactly-once mode, Faust would also read aborted records, and has no setting for that."""

    def _new_consumer_thread(self) -> Any:
        return _CommittedThread(self, loop=self.loop, beacon=self.beacon)


def mount(
    app: Any,
    options: Options | None = None,
    settings: Settings | None = None,
    connection: Connection | None = None,
) -> Any:
    """Add Segue's agent to a Faust app, and return it. The app then reads committed records only.

    Of the settings, it uses the topics, the limits, and `partitions`, which must be the input topic's. Its
    dead letters go to `<app id>.dead-letters`. Of `connection`, it uses only the Schema Registry.
    """
    settings = msgspec.structs.replace(settings or Settings(), group=app.conf.id).checked()
    if app.transport.Consumer is Consumer:
        app.transport.Consumer = _CommittedConsumer
    wire = Wire(settings, connection)
    wire.register(Boundary, Segment, Hint, Score)
    raw = {"key_serializer": "raw", "value_serializer": "raw"}
    # Keys of bytes also keep the state out of Faust's /table pages, which look keys up as text.
    table = app.Table(TABLE, partitions=settings.partitions, key_type=bytes, value_type=bytes)
    topics = {name: app.topic(name, **raw) for name in (*settings.outputs, settings.dead_letters)}
    max_bytes = min(app.conf.producer_max_request_size, KAFKA_RECORD_BYTES)
    streams = _Streams(table, options or Options(), settings, wire, max_bytes)
    between_records = asyncio.Lock()

    @table.on_recover  # type: ignore[untyped-decorator]
    async def distrust_memory() -> None:
        async with between_records:
            streams.unload()

    @app.on_rebalance_complete.connect  # type: ignore[untyped-decorator]
    async def rewind(*_: object, **__: object) -> None:
        # A rebalance drops the records in Faust's queues. It then seeks back to the committed offset, but
        # stays where it is in a partition that has none yet, so this comes first.
        assigned = [partition for partition in app.consumer.assignment() if partition.topic == settings.input]
        if assigned and app.conf.consumer_auto_offset_reset == "earliest":
            for partition, offset in (await app.consumer.earliest_offsets(*assigned)).items():
                await app.consumer.seek(partition, offset)

    async def send(record: Outgoing) -> None:
        # Faust acknowledges a record whose agent has raised, so an error here would lose outputs.
        while True:
            try:
                await (
                    await topics[record.topic].send(
                        key=record.key, value=record.value, headers=list(record.headers)
                    )
                )
                return
            except (KafkaError, ProducerSendError, TimeoutError) as error:
                log.warning("cannot send yet", topic=record.topic, error=repr(error))
                await asyncio.sleep(RETRY_SECONDS)

    async def read(record: Message) -> tuple[str, bytes | Refusal | None]:
        while True:
            try:
                return wire.read(record)
            except Postponed as reason:
                log.warning(str(reason))
                await asyncio.sleep(RETRY_SECONDS)

    async def segment(source: Any) -> None:
        streams.unload()
        async for event in source.events():
            message, headers = event.message, list(event.message.headers or ())
            record = Message(
                message.topic,
                message.partition,
                message.offset,
                message.key,
                message.value,
                headers,
                round(message.timestamp * 1000),
            )
            key, payload = await read(record)
            if isinstance(payload, Refusal):
                await send(dead_letter(settings.dead_letters, record, payload, max_bytes))
                continue
            record.key, record.value = key.encode() or record.key, payload
            name = stream_key(stream_of(payload, key, headers_of(record)).encode())
            async with between_records:
                if streams.is_new(name, record):
                    for outgoing in streams.apply(name, record):
                        await send(outgoing)
                    streams.note(name, record)

    return app.agent(app.topic(settings.input, allow_empty=True, **raw), name="segue")(segment)


class _Streams:
    """The driver, as a cache of the table."""

    def __init__(self, table: Any, options: Options, settings: Settings, wire: Wire, max_bytes: int) -> None:
        self._table = table
        self._options = options
        self._settings = settings
        self._wire = wire
        self._max_bytes = max_bytes
        self.unload()

    def unload(self) -> None:
        settings = self._settings
        # It waits for models: the table can be written only on behalf of the record in hand.
        engine = Engine(self._options, scores=settings.scores is not None, hints=settings.hints is not None)
        self._driver = Driver(engine, settings)
        self._refused = False
        self._loaded: dict[str, tuple[int, int, int]] = {}
        """Each stream's partition, its last record, and how many records follow its snapshot."""

    def is_new(self, name: str, record: Message) -> bool:
        if record.offset <= int(self._table.get(_key(record.partition, "ended"), -1)):
            return False
        if name not in self._loaded:
            self._load(name, record.partition)
        partition, last, _ = self._loaded[name]
        return partition != record.partition or record.offset > last

    def apply(self, name: str, record: Message) -> list[Outgoing]:
        self._refused = False
        try:
            if (partition := self._loaded[name][0]) != record.partition:
                raise Refusal("second-partition", f"the stream is open in partition {partition}")
            outputs = self._process(name, record)
        except Refusal as refusal:
            self._refused = True
            return [dead_letter(self._settings.dead_letters, record, refusal, self._max_bytes)]
        return [outgoing for output in outputs if (outgoing := self._wire.write(output))]

    def note(self, name: str, record: Message) -> None:
        """Write to the table. Any first few of these writes leave it consistent."""
        partition, _, logged = self._loaded[name]
        if partition != record.partition:
            return
        table, head = self._table, _key(partition, "saved", name)
        is_open = name in self._driver.engine.streams
        if not is_open and not self._driver.decoder.snapshot(name):
            del self._loaded[name]
            if not self._refused:
                table[_key(partition, "log", name, logged)] = msgspec.msgpack.encode(record)
            table[_key(partition, "ended")] = b"%d" % record.offset
            for key in (
                head,
                *(_key(partition, "log", name, slot) for slot in range(RECORDS_PER_SNAPSHOT + 1)),
            ):
                if key in table:
                    del table[key]
        # A logged record is replayed with no check. One that was refused may also be too large to log.
        elif head not in table or logged >= RECORDS_PER_SNAPSHOT or self._refused:
            snapshot = self._driver.engine.snapshot(name) if is_open else b""
            table[head] = msgspec.msgpack.encode(
                _Saved(FORMAT_VERSION, record.offset, snapshot, self._driver.decoder.snapshot(name))
            )
            self._loaded[name] = (partition, record.offset, 0)
        else:
            table[_key(partition, "log", name, logged)] = msgspec.msgpack.encode(record)
            self._loaded[name] = (partition, record.offset, logged + 1)

    def _process(self, name: str, record: Message, checked: bool = False) -> list[OutputEvent]:
        driver, headers = self._driver, headers_of(record)
        events = driver.decode(record.value, stream_key(record.key), headers)
        if any(event.stream != name for event in events):
            raise Refusal(
                "no-stream", "name the stream in the key, a header, or the outermost `stream` field"
            )
        events = driver.admit(events, (record.timestamp or 0) / 1000, headers=headers, checked=checked)
        try:
            return driver.process(events, [session_name(record)] * len(events))
        except BadModel as error:
            if name not in driver.engine.streams:
                driver.forget(name)
            raise Refusal("model", str(error)) from error

    def _load(self, name: str, partition: int) -> None:
        last, logged = -1, 0
        if data := self._table.get(_key(partition, "saved", name)):
            saved = msgspec.msgpack.decode(data, type=_Saved)
            if saved.version != FORMAT_VERSION:
                raise BadSnapshot(f"the table has format version {saved.version}: it is from a later Segue")
            self._driver.restore(name, saved.engine, saved.decoder)
            last = saved.offset
            for record in self._logged(name, partition):
                # Slots are used again after each snapshot, so the later ones hold older records.
                if record.offset <= last:
                    break
                with suppress(Refusal):
                    self._process(name, record, checked=True)
                last, logged = record.offset, logged + 1
        self._loaded[name] = (partition, last, logged)

    def _logged(self, name: str, partition: int) -> Iterator[Message]:
        for slot in range(RECORDS_PER_SNAPSHOT + 1):
            if not (data := self._table.get(_key(partition, "log", name, slot))):
                return
            yield msgspec.msgpack.decode(data, type=Message)


def _key(*parts: object) -> bytes:
    return msgspec.json.encode(parts)
