"""A stream's id and `start` options, from Kafka headers or a URL's query."""

from collections.abc import Mapping
from typing import Any

import msgspec

from segue.schemas.decode import parse_json
from segue.schemas.errors import BadEvent
from segue.schemas.inputs import Start

START_OPTIONS = frozenset(Start.__struct_fields__) - {"id", "stream"}


def header_text(headers: Mapping[str, bytes], name: str) -> str:
    try:
        return (headers.get(name) or b"").decode()
    except UnicodeError as error:
        raise BadEvent(f"the header `{name}` is not UTF-8") from error


def start_from_headers(headers: Mapping[str, bytes], start: Start) -> Start:
    """`start`, with the headers' options for those that it leaves out."""
    options: dict[str, Any] = {
        name: text for name in START_OPTIONS.intersection(headers) if (text := header_text(headers, name))
    }
    try:
        if "metadata" in options:
            options["metadata"] = parse_json(options["metadata"])
        return msgspec.convert(options | msgspec.to_builtins(start), Start, strict=False)
    except (msgspec.ValidationError, BadEvent) as error:
        raise BadEvent(f"in the headers: {error}") from error
