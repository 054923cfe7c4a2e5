"""Records of Confluent's own serializers in, and its deserializers on what comes out."""

import json
import subprocess
from datetime import UTC, datetime
from itertools import islice

import msgspec
import pytest
from confluent_kafka.schema_registry import SchemaRegistryClient, topic_subject_name_strategy
from confluent_kafka.schema_registry.avro import AvroDeserializer, AvroSerializer
from confluent_kafka.schema_registry.json_schema import JSONDeserializer, JSONSerializer
from confluent_kafka.schema_registry.protobuf import ProtobufSerializer
from confluent_kafka.serialization import SerializationContext
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

from segue import Engine, Options
from segue.schemas import Boundary, End, Hint, Score, Segment, Start, Summary
from segue.stream import Connection
from segue.stream.settings import Settings
from segue.stream.wire import Wire
from tests.stream import speech
from tests.stream.registry import running_registry
from tests.stream.rig import SEGUE, by_stream, notes, until
from tests.stream.test_partition import Run, record

BY_TOPIC = {"subject.name.strategy": topic_subject_name_strategy}
JSON_SCHEMA = '{"$schema": "http://json-schema.org/draft-07/schema#", "title": "Speech", "type": "object"}'
FIELDS = {"type": "string", "text": "string", "start": "double", "end": "double", "speaker": "string"}


@pytest.fixture
def registry():
    with running_registry() as server:
        yield server


def protobuf_class():
    file = descriptor_pb2.FileDescriptorProto(name="speech.proto", package="asr", syntax="proto3")
    file.message_type.add(name="Unused")
    message = file.message_type.add(name="Speech")
    for number, (name, kind) in enumerate({**FIELDS, "final": "bool"}.items(), 1):
        message.field.add(name=name, number=number, type=f"TYPE_{kind.upper()}", label="LABEL_OPTIONAL")
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("asr.Speech"))


def serializers(url):
    client, speech_class = SchemaRegistryClient({"url": url}), protobuf_class()
    nullable = [{"name": name, "type": ["null", kind], "default": None} for name, kind in FIELDS.items()]
    protobuf = ProtobufSerializer(speech_class, client, dict(BY_TOPIC))
    return {
        "avro": AvroSerializer(
            client, json.dumps({"type": "record", "name": "Speech", "fields": nullable}), conf=dict(BY_TOPIC)
        ),
        "json": JSONSerializer(JSON_SCHEMA, client, conf=dict(BY_TOPIC)),
        "protobuf": lambda event, context: protobuf(speech_class(**event, final=True), context),
        "key": AvroSerializer(client, '"string"', conf=dict(BY_TOPIC)),
    }


@pytest.mark.anyio
async def test_three_kinds_of_input_give_avro_output_after_the_registry_is_back(rig, registry):
    write, events = serializers(registry.url), []
    worker = rig.serve("--schema-registry", registry.url, "--output-format", "avro", "--quiet-after", "off")
    await until(worker.ready)
    registry.down = True
    async with rig.producer() as producer:
        for name in ("avro", "json", "protobuf"):
            key = write["key"](name, SerializationContext(name, "key"))
            for event in (*islice(speech.utterances(""), 40), End()):
                value = write[name](msgspec.to_builtins(event), SerializationContext(name, "value"))
                await producer.send(rig.input, value, key)
                events.append(msgspec.structs.replace(event, stream=name))
        await producer.send(rig.input, b"\0\0\0\1\0{}", b"unknown schema")
    await until(lambda: "Schema Registry" in worker.log.read_text())
    registry.down = False
    await rig.drained()
    read = AvroDeserializer(SchemaRegistryClient({"url": registry.url}))
    outputs = [read(record.value, None) for record in await rig.read(rig.boundaries, rig.segments)]
    assert by_stream(outputs) == rig.expected(events)
    assert {f"{rig.boundaries}-value", f"{rig.segments}-value"} <= registry.subjects
    [letter] = await rig.read(rig.topic("dead-letters"))
    assert "does not have its schema" in notes(letter)["reason"]
    flags = [
        "--bootstrap",
        rig.connection.bootstrap,
        "--schema-registry",
        registry.url,
        "--topic",
        rig.boundaries,
    ]
    shown = subprocess.run([*SEGUE, "tail", "--exit", *flags], capture_output=True, check=True).stdout
    assert json.loads(shown.splitlines()[0])["type"] == "boundary"


@pytest.mark.parametrize("output_format", ["avro", "json-schema"])
def test_every_output_fits_its_schema(registry, output_format):
    settings = Settings(output_format=output_format, hints="all", scores="all", boundaries="all")
    wire = Wire(settings, Connection(schema_registry=registry.url))
    wire.register(Boundary, Segment, Hint, Score, Summary)
    start = Start(stream="a", metadata={"desk": [5]}, started_at=datetime(2027, 1, 1, tzinfo=UTC))
    engine = Engine(Options(model="fast", profile="news", longest=60), scores=True, hints=True)
    outputs = engine.process([start, *islice(speech.utterances("a"), 60), End(stream="a")])
    outputs.append(Summary("1", "a", "s", 0, "closed", "Title", "Text.", ["tag"], None, "embedded"))
    client = SchemaRegistryClient({"url": registry.url})
    read = (
        AvroDeserializer(client, conf=dict(BY_TOPIC))
        if output_format == "avro"
        else JSONDeserializer(None, schema_registry_client=client, conf=dict(BY_TOPIC))
    )
    for output in outputs:
        sent = wire.write(output)
        found = read(sent.value, SerializationContext(sent.topic, "value"))
        if isinstance(found.get("metadata"), str):
            found["metadata"] = json.loads(found["metadata"])
        assert msgspec.convert(found, type(output)) == output
    assert {"all-segue.Boundary", "all-segue.Score", "topic.segments-value"} <= registry.subjects


def test_protobuf_s_unsent_false_and_zero_are_read(registry):
    speech_class, client = protobuf_class(), SchemaRegistryClient({"url": registry.url})
    write = ProtobufSerializer(speech_class, client, dict(BY_TOPIC))
    value = write(speech_class(text="Good", end=0.4), SerializationContext("in", "value"))
    _, payload = Wire(Settings(), Connection(schema_registry=registry.url)).read(record(0, value))
    assert json.loads(payload) == {"text": "Good", "start": 0, "end": 0.4, "final": False}


def test_with_no_registry_the_refusal_names_the_setting():
    [letter] = Run().finish([record(0, b"\0\0\0\0\1{}")]).sent
    assert b"schema-registry" in dict(letter.headers)["segue.reason"]
