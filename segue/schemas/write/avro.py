"""Outputs' Avro schemas, derived from their classes. `metadata`, which has no fixed type, is JSON text."""

from datetime import datetime
from typing import Any

import msgspec
from msgspec import inspect

from segue.schemas.outputs import OutputEvent

_PLAIN: dict[type[inspect.Type], Any] = {
    inspect.NoneType: "null",
    inspect.BoolType: "boolean",
    inspect.IntType: "long",
    inspect.FloatType: "double",
    inspect.StrType: "string",
    # Not an enum, so that a new value breaks no reader.
    inspect.LiteralType: "string",
    inspect.DictType: "string",
    inspect.DateTimeType: {"type": "long", "logicalType": "timestamp-micros"},
}


def schema(kind: type[OutputEvent]) -> Any:
    return _schema(inspect.type_info(kind))


def datum(output: OutputEvent) -> dict[str, Any]:
    fields: dict[str, Any] = msgspec.to_builtins(output, builtin_types=[datetime])
    if fields.get("metadata") is not None:
        fields["metadata"] = msgspec.json.encode(fields["metadata"]).decode()
    return fields


def _schema(kind: inspect.Type) -> Any:
    if isinstance(kind, inspect.Metadata):
        return _schema(kind.type)
    if isinstance(kind, inspect.ListType):
        return {"type": "array", "items": _schema(kind.item_type)}
    if isinstance(kind, inspect.UnionType):
        return sorted(map(_schema, kind.types), key=lambda member: member != "null")
    if not isinstance(kind, inspect.StructType):
        return _PLAIN[type(kind)]
    fields: list[dict[str, Any]] = [{"name": "type", "type": "string"}] if kind.tag else []
    for field in kind.fields:
        own = _schema(field.type)
        # With a default, a field that a later release adds keeps the schema compatible.
        if field.default is not msgspec.NODEFAULT:
            default = {"default": field.default}
        elif field.default_factory is not msgspec.NODEFAULT:
            default = {"default": field.default_factory()}
        else:
            default = {"default": None} if isinstance(own, list) and own[0] == "null" else {}
        fields.append({"name": field.name, "type": own, **default})
    return {"type": "record", "namespace": "segue", "name": kind.cls.__name__, "fields": fields}
