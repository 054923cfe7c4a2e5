"""A stream's id and `start` options, from Kafka headers or a URL's query."""

from collections.abc import Mapping
from typing import Any

import msgspec
from xxhash import xxh3_64_intdigest

from segue.schemas.decode import parse_json
from segue.schemas.errors import BadEvent
from segue.schemas.inputs import Start

START_OPTIONS = frozenset(Start.__struct_fields__) - {"id", "stream"}
LABELS = ("metadata", "started_at")
"""The options that say whose speech this is, rather than how to segment it."""
_LISTS = ("agenda", "glossary")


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
        for name in options.keys() & _LISTS:
            options[name] = _items(options[name])
        return msgspec.convert(options | msgspec.to_builtins(start), Start, strict=False)
    except (msgspec.ValidationError, BadEvent) as error:
        raise BadEvent(f"in the headers: {error}") from error


def labels(headers: Mapping[str, bytes]) -> dict[str, int]:
    """Digests of the labels among the headers."""
    return {name: xxh3_64_intdigest(_plain(name, value)) for name in LABELS if (value := headers.get(name))}


def is_another_use(headers: Mapping[str, bytes], known: dict[str, int]) -> bool:
    """Whether a label has changed, with no `session` to hold the stream together. New ones join `known`."""
    if headers.get("session"):
        return False
    given = labels(headers)
    if any(known.get(name, digest) != digest for name, digest in given.items()):
        return True
    known |= given
    return False


def _plain(name: str, value: bytes) -> bytes:
    """The same object is the same label, however a producer spaces and orders it."""
    if name != "metadata":
        return value
    try:
        return msgspec.json.encode(parse_json(value), order="sorted")
    except BadEvent as error:
        raise BadEvent(f"in the headers: {error}") from error


def _items(text: str) -> Any:
    """A JSON array, or one item a line."""
    if text.lstrip().startswith("["):
        return parse_json(text)
    return [item for line in text.splitlines() if (item := line.strip())]
