"""Records' values: plain JSON, or what a Schema Registry describes."""

import msgspec

from segue.schemas import BadOptions, Boundary, Excerpt, Notice, OutputEvent
from segue.schemas.errors import needs_extra
from segue.schemas.routes import ROUTES
from segue.schemas.write import cloudevents
from segue.stream import metrics
from segue.stream.connection import Connection
from segue.stream.limits import Refusal, stream_key
from segue.stream.logs import notice
from segue.stream.records import Incoming, Outgoing
from segue.stream.settings import Settings

# No JSON starts so, and every record of Confluent's serializers does.
_FRAMED = b"\x00"


class Wire:
    """Reads input records and writes outputs. With a registry, a call may raise `Postponed`."""

    def __init__(self, settings: Settings, connection: Connection | None = None) -> None:
        self._settings = settings
        self._registry = None
        if connection is not None and connection.schema_registry:
            with needs_extra("registry"):
                from segue.stream.registry import Registry
            self._registry = Registry(connection)
        elif settings.output_format != "json":
            raise BadOptions(f"`output-format` {settings.output_format} needs `schema-registry`")

    def register(self, *kinds: type[OutputEvent]) -> None:
        """Register the schemas of some outputs, so that writing them asks nothing of the registry."""
        if self._registry is not None and self._settings.output_format != "json":
            for kind in kinds:
                if (topic := self._topic(kind)) is not None:
                    shared = sum(self._topic(other) == topic for other in ROUTES) > 1
                    self._registry.register(kind, topic, self._settings.output_format, shared)

    def read(self, record: Incoming) -> tuple[str, bytes | Refusal | None]:
        """A record's key as a stream id, and its value as JSON or else why that cannot be had."""
        key, value = record.key, record.value
        if self._registry is not None:
            try:
                return stream_key(self._registry.key(record)), self._registry.value(record)
            except Refusal as refusal:
                return "", refusal
        if value and value.startswith(_FRAMED):
            return stream_key(key), Refusal(
                "unreadable", "this looks like a Schema Registry record: set `schema-registry`"
            )
        return stream_key(key), value

    def write(self, output: OutputEvent) -> Outgoing | None:
        """An output's record, if it has a topic. A notice goes to the log."""
        kind = type(output)
        if isinstance(output, Notice):
            notice(output.code, output.message, stream=output.stream)
        if (topic := self._topic(kind)) is None:
            return None
        if isinstance(output, Boundary) and output.time is not None and output.decided_at is not None:
            metrics.DECISION_DELAY.observe(output.decided_at - output.time)
        metrics.OUTPUTS.labels(ROUTES[kind].name).inc()
        if self._registry is None or self._settings.output_format == "json" or kind is Excerpt:
            value, content_type = msgspec.json.encode(output), cloudevents.JSON
        else:
            value, content_type = self._registry.write(output)
        return Outgoing(topic, output.stream.encode(), value, cloudevents.headers(output, content_type))

    def _topic(self, kind: type[OutputEvent]) -> str | None:
        setting = ROUTES[kind].setting
        return None if setting is None else getattr(self._settings, setting)
