"""JSON Lines, and JSON that spans lines, as input events."""

import re
from collections.abc import Iterable, Iterator

import msgspec

from segue.schemas.decode import UNREADABLE, parse_json
from segue.schemas.errors import BadEvent
from segue.schemas.feeds import FeedDecoder
from segue.schemas.inputs import InputEvent

_values = msgspec.json.Decoder(msgspec.Raw).decode_lines
_array = msgspec.json.Decoder(list[msgspec.Raw]).decode
# Python's `json` writes these, for the scores of WhisperX among others.
_NOT_A_NUMBER = re.compile(rb'(?<=[^\\]": )(?:NaN|-?Infinity)(?=\s*[,}])')


def read_json(
    chunks: Iterable[bytes], stream: str, source_format: str | None, limit: int
) -> Iterator[list[InputEvent]]:
    """Yield the events of each chunk of whole lines. The events before a bad one are yielded too."""
    decoder = FeedDecoder(source_format)
    decode = decoder.decode
    spanning = bytearray()
    first_line = 1
    for chunk in chunks:
        events: list[InputEvent] = []
        try:
            if not spanning:
                lines = chunk.splitlines()
                for index, line in enumerate(lines):
                    try:
                        events += decode(line, stream)
                    except BadEvent:
                        if line.strip():
                            # Perhaps it is only the first line of a value. If not, it fails again below.
                            chunk = b"\n".join(lines[index:]) + b"\n"
                            first_line += index
                            break
                else:
                    first_line += len(lines)
                    chunk = b""
            spanning += chunk
            if len(spanning) > limit:
                raise BadEvent(f"line {first_line}: a JSON value is longer than {limit >> 20} MiB")
            if _may_end_value(chunk) and _read_values(bytes(spanning), first_line, decoder, stream, events):
                first_line += spanning.count(b"\n")
                spanning.clear()
        except BadEvent:
            yield events
            raise
        yield events
    if spanning.strip():
        events = []
        if not _read_values(bytes(spanning), first_line, decoder, stream, events):
            last_line = first_line + spanning.rstrip().count(b"\n")
            raise BadEvent(f"line {last_line}: the JSON is cut short")
        yield events


def _may_end_value(chunk: bytes) -> bool:
    last_line = chunk.rstrip().rpartition(b"\n")[2]
    return last_line.endswith((b"}", b"]")) and not last_line[:1].isspace()


def _read_values(
    data: bytes, first_line: int, decoder: FeedDecoder, stream: str, events: list[InputEvent]
) -> bool:
    """Add the events of JSON values that follow each other. False if the last value is not yet whole."""
    data = _NOT_A_NUMBER.sub(b"null", data)
    if b'"transcription"' in data:
        # The tokens of whisper.cpp can hold half a character.
        data = data.decode(errors="replace").encode()
    try:
        values = _values(data)
    except UNREADABLE as error:
        if "truncated" in str(error):
            return False
        cause, _, byte = str(error).partition(" (byte ")
        line = first_line + data[: int(byte.rstrip(")") or 0)].rstrip().count(b"\n")
        raise BadEvent(f"line {line}: {cause if byte else 'the JSON is nested too deeply'}") from error
    position = 0
    for value in map(bytes, values):
        for message in map(bytes, _array(value)) if value.startswith(b"[") else [value]:
            position = data.index(message, position)
            try:
                events += decoder.convert(parse_json(message), stream)
            except BadEvent as error:
                line = first_line + data.count(b"\n", 0, position)
                raise BadEvent(f"line {line}: {error}") from error
            position += len(message)
    return True
