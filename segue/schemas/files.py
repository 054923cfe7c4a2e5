"""Transcript files and pipes, as input events."""

import gzip
import re
import zlib
from collections.abc import Iterable, Iterator, Sequence
from io import BufferedIOBase, BufferedReader
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO, cast

from segue.schemas.errors import BadEvent
from segue.schemas.formats import FEED_FORMATS, FILE_FORMATS, check_format
from segue.schemas.inputs import End, InputEvent
from segue.schemas.read.json_files import read_json

MAX_BYTES = 256 << 20
"""The most that is held at once: a line, a JSON value, or a file of another format."""
_CHUNK_BYTES = 1 << 20
_HEAD_BYTES = 4096
_ENCODINGS = ["utf_16", "utf_32", "cp1252", "cp1251", "gb18030", "cp932"]
_WIDE_MARKS = (b"\xff\xfe", b"\xfe\xff", b"\0\0\xfe\xff")
_LINE_END = re.compile(r"\r{1,2}\n|\r")
_COLOUR_CODE = re.compile(r"\x1b\[[\d;]*m")
_JSON = re.compile(rb"\s*(?:\{\s*[\"}]|\[\s*(?:\{|\]\s*$))")
_JSON_ON_ANY_LINE = re.compile(rb'(?m)^(?:\[\s*)?\{\s*"\w+"\s*:')
_UNDECIDED = re.compile(rb"(?:;;.*\n|[\s\d{\[])*")
_CUE_TIMES = re.compile(rb"(?m)^[ \t]*-?\d+:[\d:.,]+[ \t]*-->")
_OTHER_FORMATS = re.compile(
    rb"(?i)\s*(?:<\?xml|<!doctype|<html|<tt\b|\{\\rtf|%PDF|\[Script Info\]|start\tend\ttext)"
)


class NotText(BadEvent):
    """The input is binary. It may be sound."""


def stream_names(paths: Sequence[Path]) -> list[str]:
    """Each file's name less its extensions. Names that repeat are numbered, so that no streams merge."""
    stems = [Path(re.sub(r"(?i)\.gz$", "", path.name)).stem for path in paths]
    taken = set(stems)
    names: dict[str, None] = {}
    for stem in stems:
        name, number = stem, 1
        while name in names or (number > 1 and name in taken):
            number += 1
            name = f"{stem}-{number}"
        names[name] = None
    return list(names)


def read_events(
    path: Path, source_format: str | None = None, stream: str | None = None
) -> Iterator[InputEvent]:
    """Yield a file's events, and then an `End` for each stream that is still open."""
    return chain.from_iterable(read_file(path, source_format, stream))


def read_file(
    path: Path, source_format: str | None = None, stream: str | None = None
) -> Iterator[list[InputEvent]]:
    """As `read_events`, in batches."""
    try:
        source = path.open("rb")
    except OSError as error:
        raise BadEvent(f"{path}: {error.strerror}") from error
    with source:
        yield from read_batches(source, str(path), stream or stream_names([path])[0], source_format)


def read_batches(
    source: BinaryIO, label: str, stream: str, source_format: str | None = None, limit: int = MAX_BYTES
) -> Iterator[list[InputEvent]]:
    """Yield events as their lines arrive, and then the streams' ends. Errors name the source by `label`."""
    check_format(source_format, FILE_FORMATS)
    open_streams: dict[str, None] = {}
    try:
        buffered = source if isinstance(source, BufferedReader) else BufferedReader(cast(Any, source))
        unpacked = gzip.GzipFile(fileobj=buffered) if buffered.peek(2).startswith(b"\x1f\x8b") else buffered
        for events in _read(_chunks(unpacked, limit), stream, source_format, limit):
            for event in events:
                if type(event) is End:
                    open_streams.pop(event.stream, None)
                else:
                    open_streams[event.stream] = None
            yield events
    except BadEvent as error:
        raise type(error)(f"{label}{',' if str(error).startswith('line') else ':'} {error}") from error
    except (OSError, EOFError, zlib.error) as error:
        raise BadEvent(f"{label}: {error}") from error
    yield [End(stream=name) for name in open_streams]


def _chunks(source: BufferedIOBase, limit: int) -> Iterator[bytes]:
    """Yield whole lines, as many as have arrived."""
    held = bytearray()
    while data := source.read1(_CHUNK_BYTES):
        lines, newline, rest = data.rpartition(b"\n")
        if newline:
            yield bytes(held) + lines + newline
            held.clear()
        held += rest
        if len(held) > limit:
            raise BadEvent(f"a line is longer than {limit >> 20} MiB")
    if held:
        yield bytes(held)


def _read(
    chunks: Iterator[bytes], stream: str, source_format: str | None, limit: int
) -> Iterator[list[InputEvent]]:
    head = b""
    for chunk in chunks:
        head = (head + chunk).removeprefix(b"\xef\xbb\xbf")
        if len(head) > _HEAD_BYTES or not _UNDECIDED.fullmatch(head):
            break
    if head.startswith(_WIDE_MARKS):
        head = _text(_whole(chain([head], chunks), limit)).encode()
    if b"\0" in head[:_HEAD_BYTES]:
        raise NotText(f"this is not text (it holds NUL bytes); the formats are {', '.join(FILE_FORMATS)}")
    source_format = source_format or _recognise(head[:_HEAD_BYTES])
    chunks = chain([head], chunks)
    if source_format is None or source_format in FEED_FORMATS:
        yield from read_json(chunks, stream, source_format, limit)
    elif source_format == "text":
        from segue.schemas.read.plain_text import TextReader

        yield from map(TextReader(stream).read, map(_text, chunks))
    else:
        from segue.schemas.read import captions, ctm

        reader = {"vtt": captions.read_vtt, "srt": captions.read_srt, "ctm": ctm.read_ctm}[source_format]
        text = _text(_whole(chunks, limit))
        if source_format != "ctm" and "-->" not in text and len(text.split()) > 20:
            raise BadEvent(f"there are no {source_format} cues in it")
        yield reader(text, stream)


def _recognise(head: bytes) -> str | None:
    """A format's name, or None for JSON, whose messages are recognised one by one."""
    if _JSON.match(head):
        return None
    if head.lstrip().upper().startswith(b"WEBVTT") or re.search(rb"(?m)^WEBVTT", head):
        return "vtt"
    if _CUE_TIMES.search(head.replace(b"\r", b"\n")):
        return "srt"
    lines = [line for line in head.splitlines() if line.strip() and not line.startswith(b";;")][:8]
    if _OTHER_FORMATS.match(head):
        raise BadEvent(f"this format is not supported; the formats are {', '.join(FILE_FORMATS)}")
    # JSON under a title or in a code fence is then reported, and not read as speech.
    if _JSON_ON_ANY_LINE.search(head):
        return None
    from segue.schemas.read.ctm import CTM_LINE

    rows = sum(
        b"." in line.replace(b",", b".") and bool(CTM_LINE.fullmatch(line.decode("latin-1")))
        for line in lines
    )
    return "ctm" if rows * 2 > len(lines) else "text"


def _whole(chunks: Iterable[bytes], limit: int) -> bytes:
    data = bytearray()
    for chunk in chunks:
        data += chunk
        if len(data) > limit:
            raise BadEvent(f"it is larger than {limit >> 20} MiB")
    return bytes(data)


def _text(data: bytes) -> str:
    try:
        # Valid UTF-8 is never left to a guess, which a few unusual letters can sway.
        text = data.decode()
    except UnicodeError:
        from charset_normalizer import from_bytes

        if (best := from_bytes(data, cp_isolation=_ENCODINGS, threshold=1.0).best()) is None:
            raise BadEvent("its encoding is unknown: save it as UTF-8") from None
        text = str(best)
    return _LINE_END.sub("\n", _COLOUR_CODE.sub("", text.lstrip("\ufeff")))
