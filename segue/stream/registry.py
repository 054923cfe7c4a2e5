"""Reads and writes records in the framing of a Schema Registry, through Confluent's client."""

import io
from collections.abc import Callable
from functools import partial
from typing import Any

import fastavro
import httpx
import msgspec
from confluent_kafka.schema_registry import Schema, SchemaRegistryClient, SchemaRegistryError
from confluent_kafka.schema_registry.avro import AvroDeserializer
from confluent_kafka.schema_registry.protobuf import ProtobufDeserializer
from confluent_kafka.schema_registry.serde import SchemaId
from google.protobuf.empty_pb2 import Empty  # type: ignore[import-untyped, unused-ignore]
from google.protobuf.json_format import MessageToDict  # type: ignore[import-untyped, unused-ignore]
from google.protobuf.message_factory import GetMessageClass  # type: ignore[import-untyped, unused-ignore]

from segue.schemas import OutputEvent
from segue.schemas.decode import EVENT_TYPES
from segue.schemas.specs import json_schema
from segue.schemas.write import avro, cloudevents
from segue.stream.connection import BrokerError, Connection
from segue.stream.limits import Refusal
from segue.stream.processor import Postponed
from segue.stream.records import Incoming

TIMEOUT_SECONDS = 5
_MAGIC = (b"\x00", b"\x01")
_NO_SUCH_SCHEMA = (404, 422)
_json = msgspec.json.Encoder(decimal_format="number").encode


class Registry:
    """Each schema is fetched once."""

    def __init__(self, connection: Connection) -> None:
        given = {
            "url": connection.schema_registry,
            "basic.auth.user.info": connection.schema_registry_login,
            "ssl.ca.location": connection.schema_registry_ca and str(connection.schema_registry_ca),
        }
        config: dict[str, Any] = {name: value for name, value in given.items() if value}
        config |= {"timeout": TIMEOUT_SECONDS, "max.retries": 0}
        self._client = SchemaRegistryClient(dict(config))
        # A client caches one form of each schema, and Protobuf needs the compiled one.
        self._compiled = SchemaRegistryClient(dict(config))
        self._avro = AvroDeserializer(self._client)
        self._protobuf = ProtobufDeserializer(Empty, schema_registry_client=self._compiled)
        self._writers: dict[type[OutputEvent], Callable[[OutputEvent], tuple[bytes, bytes]]] = {}

    def key(self, record: Incoming) -> bytes | None:
        """A record's key, as text if a schema describes it as a string."""
        plain: bytes | None = record.key
        if (framed := _framed(plain, record, "__key_schema_id")) is None:
            return plain
        try:
            key = self._read(framed)
        except Refusal:  # A plain key, such as a number, can look like a frame.
            return plain
        return key.encode() if isinstance(key, str) else _json(key)

    def value(self, record: Incoming) -> bytes | None:
        """A record's value, as JSON."""
        plain: bytes | None = record.value
        if (framed := _framed(plain, record, "__value_schema_id")) is None:
            return plain
        message = self._read(framed)
        if isinstance(message, dict):
            # One schema serves all the types of event, so each leaves most of its fields null.
            message = {name: value for name, value in message.items() if value is not None}
            if (kind := str(message.get("type"))).isupper() and kind.lower() in EVENT_TYPES:
                message["type"] = kind.lower()  # An enum's symbol.
        return _json(message)

    def register(self, kind: type[OutputEvent], topic: str, output_format: str, shared: bool) -> None:
        """Types that share a topic get a subject each, as with Confluent's TopicRecordNameStrategy."""
        is_avro = output_format == "avro"
        definition = avro.schema(kind) if is_avro else json_schema(kind)
        schema = Schema(_json(definition).decode(), "AVRO" if is_avro else "JSON")
        subject = f"{topic}-segue.{kind.__name__}" if shared else f"{topic}-value"
        try:
            frame = SchemaId(
                str(schema.schema_type), self._client.register_schema(subject, schema)
            ).id_to_bytes()
        except (SchemaRegistryError, httpx.HTTPError) as error:
            raise BrokerError(f"cannot register the schema of {subject}: {_cause(error)}") from error
        self._writers[kind] = (
            partial(_write_avro, frame, fastavro.parse_schema(definition))
            if is_avro
            else lambda output: (frame + msgspec.json.encode(output), cloudevents.JSON)
        )

    def write(self, output: OutputEvent) -> tuple[bytes, bytes]:
        """An output's value, and its content type."""
        return self._writers[type(output)](output)

    def _read(self, framed: bytes) -> Any:
        try:
            identity = SchemaId("")
            body = identity.from_bytes(io.BytesIO(framed))
            schema = self._schema(identity)
            if schema.schema_type == "JSON":
                return msgspec.json.decode(body.read())
            return self._read_protobuf(framed) if schema.schema_type == "PROTOBUF" else self._avro(framed)
        except (SchemaRegistryError, httpx.HTTPError) as error:
            if isinstance(error, SchemaRegistryError) and error.http_status_code in _NO_SUCH_SCHEMA:
                raise Refusal("unreadable", "the Schema Registry does not have its schema") from error
            raise Postponed(f"waiting for the Schema Registry: {_cause(error)}") from error
        except (
            Exception
        ) as error:  # Each of the three decoders has errors of its own, and lets others through.
            raise Refusal("unreadable", f"it does not fit its schema ({type(error).__name__})") from error

    def _schema(self, identity: SchemaId, form: str | None = None) -> Schema:
        client = self._compiled if form else self._client
        if identity.id is None:
            return client.get_schema_by_guid(str(identity.guid), fmt=form)
        return client.get_schema(identity.id, fmt=form)

    def _read_protobuf(self, framed: bytes) -> dict[str, Any]:
        # Confluent's deserializer wants a compiled class, so one is made from the registry's descriptor.
        identity = SchemaId("PROTOBUF")
        body = identity.from_bytes(io.BytesIO(framed))
        file, pool = self._protobuf._get_parsed_schema(self._schema(identity, "serialized"))
        descriptor = self._protobuf._get_message_desc(
            pool, pool.FindFileByName(file.name), identity.message_indexes or [0]
        )
        message = GetMessageClass(descriptor).FromString(body.read())
        fields: dict[str, Any] = MessageToDict(message, preserving_proto_field_name=True)
        for field in descriptor.fields:
            value = getattr(message, field.name)
            # Protobuf sends no zero and no false, and its JSON has long integers as strings.
            is_meant = field.name == "final" or (field.name == "start" and "end" in fields)
            is_number = isinstance(value, int | float) and field.enum_type is None
            if is_number and (field.name in fields or (is_meant and not field.has_presence)):
                fields[field.name] = value
        return fields


def _framed(data: bytes | None, record: Incoming, header: str) -> bytes | None:
    """Data with its schema's id in front, which newer serializers can put in a header."""
    if data is None:
        return None
    identity = next((value for name, value in record.headers if name == header), None)
    return identity + data if identity else data if data.startswith(_MAGIC) else None


def _write_avro(frame: bytes, schema: Any, output: OutputEvent) -> tuple[bytes, bytes]:
    body = io.BytesIO()
    fastavro.schemaless_writer(body, schema, avro.datum(output))
    return frame + body.getvalue(), b"application/avro"


def _cause(error: Exception) -> str:
    """The error's own text could hold the registry's address, and so its password."""
    if isinstance(error, SchemaRegistryError):
        return f"it answered {error.http_status_code} (error {error.error_code})"
    return f"it cannot be reached ({type(error).__name__})"
