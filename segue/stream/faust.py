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
from segue.schemas import BadModel, BadSnapshot, End, OutputEvent
from segue.schemas.feeds import FeedDecoder
from segue.stream.gate import Refusal, decode, stream_key
from segue.stream.logs import log
from segue.stream.records import Outgoing, dead_letter, output_record, session_name
from segue.stream.settings import Settings
from segue.stream.topics import KAFKA_RECORD_BYTES

TABLE = "segue-state"
FORMAT_VERSION = 1
RECORDS_PER_SNAPSHOT = 64
RETRY_SECONDS = 1.0


class _Record(msgspec.Struct, array_like=True):
    topic: str
    partition: int
    offset: int
    key: bytes | None
    value: bytes | None
    headers: list[tuple[str, bytes | None]]


class _Saved(msgspec.Struct, array_like=True):
    version: int
    offset: int
    """The last record that the snapshots hold."""
    engine: bytes
    decoder: bytes


class _Named(msgspec.Struct, gc=False):
    stream: str = ""


def mount(app: Any, options: Options | None = None, settings: Settings | None = None) -> Any:
    """Add Segue's agent to a Faust app, and return it.

    Of the settings, it uses the topics, `source_format`, `max_event_bytes`, and `partitions`, which must be
    the input topic's. Its dead letters go to `<app id>.dead-letters`.
    """
    settings = msgspec.structs.replace(settings or Settings(), group=app.conf.id).checked()
    raw = {"key_serializer": "raw", "value_serializer": "raw"}
    # Keys of bytes also keep the state out of Faust's /table pages, which look keys up as text.
    table = app.Table(TABLE, partitions=settings.partitions, key_type=bytes, value_type=bytes)
    topics = {name: app.topic(name, **raw) for name in (*settings.outputs, settings.dead_letters)}
    streams = _Streams(table, options or Options(), settings)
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
            except KafkaError as error:
                log.warning("cannot send yet", topic=record.topic, error=repr(error))
                await asyncio.sleep(RETRY_SECONDS)

    async def segment(source: Any) -> None:
        streams.unload()
        async for event in source.events():
            message = event.message
            headers = list(message.headers or ())
            record = _Record(
                message.topic, message.partition, message.offset, message.key, message.value, headers
            )
            name = _stream_of(record)
            async with between_records:
                if streams.is_new(name, record):
                    for outgoing in streams.apply(name, record):
                        await send(outgoing)
                    streams.note(name, record)

    return app.agent(app.topic(settings.input, allow_empty=True, **raw), name="segue")(segment)


def _stream_of(record: _Record) -> str:
    try:
        named = msgspec.json.decode(record.value or b"", type=_Named).stream
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        named = ""
    return stream_key(named.encode() or dict(record.headers).get("stream") or record.key)


class _Streams:
    """The engine and the decoder, as a cache of the table."""

    def __init__(self, table: Any, options: Options, settings: Settings) -> None:
        self._table = table
        self._options = options
        self._settings = settings
        self.unload()

    def unload(self) -> None:
        self._engine = Engine(self._options, scores=self._settings.scores is not None)
        self._decoder = FeedDecoder(self._settings.source_format)
        self._loaded: dict[str, tuple[int, int, int]] = {}
        """Each stream's partition, its last record, and how many records follow its snapshot."""

    def is_new(self, name: str, record: _Record) -> bool:
        if record.offset <= int(self._table.get(_key(record.partition, "ended"), -1)):
            return False
        if name not in self._loaded:
            self._load(name, record.partition)
        partition, last, _ = self._loaded[name]
        return partition != record.partition or record.offset > last

    def apply(self, name: str, record: _Record) -> list[Outgoing]:
        try:
            if (partition := self._loaded[name][0]) != record.partition:
                raise Refusal("second-partition", f"the stream is open in partition {partition}")
            outputs = self._process(name, record)
        except Refusal as refusal:
            topic = self._settings.dead_letters
            return [dead_letter(topic, record, refusal.code, refusal.reason, KAFKA_RECORD_BYTES)]
        return [outgoing for output in outputs if (outgoing := output_record(output, self._settings))]

    def note(self, name: str, record: _Record) -> None:
        """Write to the table. Any first few of these writes leave it consistent."""
        partition, _, logged = self._loaded[name]
        if partition != record.partition:
            return
        table, head = self._table, _key(partition, "saved", name)
        is_open = name in self._engine.streams
        if not is_open and not self._decoder.snapshot(name):
            del self._loaded[name]
            table[_key(partition, "log", name, logged)] = msgspec.msgpack.encode(record)
            table[_key(partition, "ended")] = b"%d" % record.offset
            for key in (
                head,
                *(_key(partition, "log", name, slot) for slot in range(RECORDS_PER_SNAPSHOT + 1)),
            ):
                if key in table:
                    del table[key]
        elif head not in table or logged >= RECORDS_PER_SNAPSHOT:
            snapshot = self._engine.snapshot(name) if is_open else b""
            table[head] = msgspec.msgpack.encode(
                _Saved(FORMAT_VERSION, record.offset, snapshot, self._decoder.snapshot(name))
            )
            self._loaded[name] = (partition, record.offset, 0)
        else:
            table[_key(partition, "log", name, logged)] = msgspec.msgpack.encode(record)
            self._loaded[name] = (partition, record.offset, logged + 1)

    def _process(self, name: str, record: _Record) -> list[OutputEvent]:
        events = decode(self._decoder, record, name, self._settings.max_event_bytes)
        if any(event.stream != name for event in events):
            raise Refusal(
                "no-stream", "name the stream in the key, a header, or the outermost `stream` field"
            )
        try:
            outputs = self._engine.process(events, [session_name(record)] * len(events))
        except BadModel as error:
            raise Refusal("model", str(error)) from error
        if events and isinstance(events[-1], End):
            self._decoder.forget(name)
        return outputs

    def _load(self, name: str, partition: int) -> None:
        last, logged = -1, 0
        if data := self._table.get(_key(partition, "saved", name)):
            saved = msgspec.msgpack.decode(data, type=_Saved)
            if saved.version != FORMAT_VERSION:
                raise BadSnapshot(f"the table has format version {saved.version}: it is from a later Segue")
            if saved.engine:
                self._engine.restore(saved.engine)
            self._decoder.restore(name, saved.decoder)
            last = saved.offset
            for record in self._logged(name, partition):
                # Slots are used again after each snapshot, so the later ones hold older records.
                if record.offset <= last:
                    break
                with suppress(Refusal):
                    self._process(name, record)
                last, logged = record.offset, logged + 1
        self._loaded[name] = (partition, last, logged)

    def _logged(self, name: str, partition: int) -> Iterator[_Record]:
        for slot in range(RECORDS_PER_SNAPSHOT + 1):
            if not (data := self._table.get(_key(partition, "log", name, slot))):
                return
            yield msgspec.msgpack.decode(data, type=_Record)


def _key(*parts: object) -> bytes:
    return msgspec.json.encode(parts)
