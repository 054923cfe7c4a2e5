"""JSON Lines, and JSON that spans lines, as input events."""

import json
import re
import warnings
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

import msgspec

from segue.schemas.decode import UNREADABLE, parse_json
from segue.schemas.errors import BadEvent
from segue.schemas.feeds import FeedDecoder
from segue.schemas.inputs import InputEvent
from segue.schemas.read.damage import Damage
from segue.schemas.read.json_repair import closed_early, printed_values, without_half_characters
from segue.schemas.read.records import record_events
from segue.schemas.vendors.failures import VendorError

_values = msgspec.json.Decoder(msgspec.Raw).decode_lines
_array = msgspec.json.Decoder(list[msgspec.Raw]).decode
# Python's `json` writes these, for the scores of WhisperX among others.
_NOT_A_NUMBER = re.compile(rb'(?<=[^\\]": )(?:NaN|-?Infinity)(?=\s*[,}])')
# A comment, a code fence, or the framing of server-sent events. No line of JSON starts so.
_AROUND_JSON = re.compile(rb"(?m)^(?:[ \t]*(?://|#|```|event:|data: ?\[DONE\]).*|data: ?)")
_TITLE = re.compile(rb"(?:[ \t]*(?:[^\s\[{][^\n{]{0,200})?\r?\n){1,8}(?=\s*[\[{])")
_PRINTED = re.compile(rb"\s*(?:(?:\[\s*){0,3}\{\s*'|\[?\w+\()")


class JsonReader:
    """Reads one input's JSON. It steps over a vendor's error or half a character; other faults stop it."""

    def __init__(self, stream: str, source_format: str | None, limit: int, damage: Damage) -> None:
        self._decoder = FeedDecoder(source_format)
        self._stream, self._limit, self._damage = stream, limit, damage
        self._events: list[InputEvent] = []
        self._spanning = bytearray()
        self._line = 1
        """The number of the first line that is not yet read."""
        self._begun = False

    def read(self, chunks: Iterable[bytes]) -> Iterator[list[InputEvent]]:
        """Yield the events of each chunk of whole lines, and of all that precedes a fault."""
        try:
            for chunk in chunks:
                self._read_chunk(chunk)
                yield self._take()
            if self._spanning.strip():
                self._read_rest(bytes(self._spanning))
        except BadEvent:
            yield self._take() + self._decoder.finish()
            raise
        yield self._take() + self._decoder.finish()

    def _take(self) -> list[InputEvent]:
        events, self._events = self._events, []
        return events

    def _read_chunk(self, chunk: bytes) -> None:
        if not self._spanning:
            chunk = self._read_lines(chunk)
        self._spanning += _AROUND_JSON.sub(b"", chunk)
        if len(self._spanning) > self._limit:
            raise BadEvent(f"line {self._line}: a JSON value is longer than {self._limit >> 20} MiB")
        if not self._begun and (title := _TITLE.match(self._spanning)):
            self._line += title[0].count(b"\n")
            del self._spanning[: title.end()]
        if (
            _may_end_value(chunk)
            and not _PRINTED.match(self._spanning)
            and self._read_values(bytes(self._spanning))
        ):
            self._line += self._spanning.count(b"\n")
            self._spanning.clear()

    def _read_lines(self, chunk: bytes) -> bytes:
        """Read the lines that are each one message, and return the rest."""
        decode, events, stream = self._decoder.decode, self._events, self._stream
        lines = chunk.splitlines()
        for index, line in enumerate(lines):
            try:
                events += decode(line, stream)
                self._begun = True
            except VendorError as error:
                self._damage.note(error, self._line + index)
            except BadEvent:
                if line.strip():
                    # Perhaps it is only the first line of a value. If not, it fails again as one.
                    self._line += index
                    return b"\n".join([*lines[index:], b""])
        self._line += len(lines)
        return b""

    def _read_rest(self, data: bytes) -> None:
        if _PRINTED.match(data):
            self._read_printed(data)
        elif not self._read_values(data):
            raise self._fault(data, len(data), "the JSON is cut short")

    def _read_printed(self, data: bytes) -> None:
        for whole in (data, closed_early(data)):
            try:
                with warnings.catch_warnings(action="ignore"):
                    values = printed_values((whole or b"?").decode(errors="replace"))
                self._read_values("\n".join(map(json.dumps, values)).encode())
            except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
                continue
            if whole is data:
                return
        last_line = self._line + data.rstrip().count(b"\n")
        raise BadEvent(f"line {last_line}: the printed Python value is damaged or cut short")

    def _read_values(self, data: bytes) -> bool:
        """Read JSON values that follow each other. False, with nothing read, if the last is not yet whole."""
        data = _NOT_A_NUMBER.sub(b"null", data)
        if b'"transcription"' in data:
            # The tokens of whisper.cpp can hold half a character.
            data = data.decode(errors="replace").encode()
        data, half = without_half_characters(data)
        try:
            values = _values(data)
        except UNREADABLE as error:
            if "truncated" in str(error):
                return False
            cause, _, byte = str(error).partition(" (byte ")
            cause = cause if byte else "the JSON is nested too deeply"
            raise self._fault(data, int(byte.rstrip(")") or 0), cause) from error
        if half is not None:
            self._damage.note("it holds half a character", self._line + data.count(b"\n", 0, half))
        self._read_whole(data, values)
        return True

    def _fault(self, data: bytes, position: int, cause: str) -> BadEvent:
        """Read what is whole before a fault, and give its error."""
        before = without_half_characters(data[:position])[0]
        # The fault may lie inside a value, or between two.
        for whole in (
            closed_early(before),
            before[: before.rfind(b"}\n") + 1],
            before[: before.rfind(b"}\r") + 1],
        ):
            try:
                values = _values(whole or b"?")
            except UNREADABLE:
                continue
            if (
                whole
                and not before.startswith(whole)
                and whole.endswith(b"}")
                and (self._begun or values[1:])
            ):
                # A message that is cut short may lack the flag that makes it a partial.
                values.pop()
            # The fault itself is the one to report.
            with suppress(BadEvent):
                self._read_whole(whole or b"", values)
            break
        line = self._line + data[:position].rstrip().count(b"\n")
        return BadEvent(f"line {line}: {cause}")

    def _read_whole(self, data: bytes, values: Iterable[msgspec.Raw]) -> None:
        position, line = 0, self._line
        for raw in (message for value in values for message in self._messages(bytes(value))):
            found = data.index(raw, position)
            line += data.count(b"\n", position, found)
            try:
                self._read_message(parse_json(raw))
            except VendorError as error:
                self._damage.note(error, line)
            except BadEvent as error:
                raise BadEvent(f"line {line}: {error}") from error
            self._begun, position = True, found + len(raw)
            line += raw.count(b"\n")

    def _messages(self, value: bytes, depth: int = 2) -> Iterator[bytes]:
        """A list of another tool's lines is one document. Any other list holds messages, or more lists."""
        entries = _array(value) if value.startswith(b"[") and depth else None
        if entries is None or (entries and self._is_document(bytes(entries[0]))):
            yield value
        else:
            for entry in entries:
                yield from self._messages(bytes(entry), depth - 1)

    def _is_document(self, first: bytes) -> bool:
        try:
            return self._decoder.foreign_lines([parse_json(first)]) is not None
        except BadEvent:
            return False

    def _read_message(self, message: Any) -> None:
        records = self._decoder.foreign_lines(message)
        if records is None:
            self._events += self._decoder.convert(message, self._stream)
            return
        self._events += record_events([(None, record) for record in records], self._stream, self._damage)


def _may_end_value(chunk: bytes) -> bool:
    last_line = chunk.rstrip().rpartition(b"\n")[2]
    return last_line.endswith((b"}", b"]")) and not last_line[:1].isspace()
