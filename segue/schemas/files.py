"""Transcript files and pipes, as input events."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import BinaryIO, cast

from msgspec.structs import replace

from segue.schemas.errors import BadEvent
from segue.schemas.formats import FEED_FORMATS, FILE_FORMATS, check_format
from segue.schemas.inputs import End, InputEvent, Speech
from segue.schemas.read.damage import Damage
from segue.schemas.read.json_files import JsonReader
from segue.schemas.read.plain_text import TextReader
from segue.schemas.read.recognise import HEAD_BYTES, NotText, recognise, refuse_binary
from segue.schemas.read.source import WINDOW_BYTES, Source, printable
from segue.schemas.read.whole import read_whole

__all__ = ["NotText", "read_batches", "read_events", "read_file", "read_text", "shown_name", "stream_names"]

MAX_BYTES = 256 << 20
"""The most that is held at once: a line, a JSON value, or a file of another format."""
LONGEST_SPEECH = 8192
"""Speech of more characters comes in pieces."""

# What may open several formats: a comment, a cue's number, a bracket.
_UNDECIDED = re.compile(rb"(?:(?:;;|//).*\n|[\s\d{\[])*+")

Notify = Callable[[str], None]


def shown_name(name: str | Path) -> str:
    """A file's name as text that can be printed and stored, whatever bytes it has."""
    raw = os.fsencode(name)
    try:
        return printable(raw.decode())
    except UnicodeError:
        return printable(raw.decode("cp1252", "replace"))


def stream_names(paths: Sequence[Path]) -> list[str]:
    """Each file's name less its extensions. Names that repeat are numbered, so that no streams merge."""
    stems = [Path(re.sub(r"(?i)\.gz$", "", shown_name(path.name))).stem[:250] for path in paths]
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
    """Yield a file's events, and then an `End` for each stream that is still open.

    If the file is damaged, `BadEvent` comes after those, so all that could be read has been.
    """
    return chain.from_iterable(read_file(path, source_format, stream))


def read_file(
    path: Path, source_format: str | None = None, stream: str | None = None
) -> Iterator[list[InputEvent]]:
    """As `read_events`, in batches."""
    with _open(path) as file:
        yield from read_batches(file, shown_name(path), stream or stream_names([path])[0], source_format)


def read_text(path: Path) -> str:
    """A whole file's text, in whichever encoding it has, with plain line ends."""
    damage = Damage()
    with _open(path) as file:
        try:
            source = Source(file, MAX_BYTES, damage)
            source.to_utf_8()
            text = source.text(source.whole())
            damage.report()
        except BadEvent as error:
            raise _from(shown_name(path), error) from error
    return text


def read_batches(
    source: BinaryIO,
    label: str,
    stream: str,
    source_format: str | None = None,
    limit: int = MAX_BYTES,
    notify: Notify | None = None,
) -> Iterator[list[InputEvent]]:
    """Yield events as their lines arrive, then the streams' ends, and then raise for any damage.

    Errors name the source by `label`. `notify` hears at once of the damage that the reader steps over.
    """
    check_format(source_format, FILE_FORMATS)
    damage = Damage(notify and (lambda message: notify(str(_from(label, BadEvent(message))))))
    open_streams: dict[str, None] = {}
    try:
        try:
            for events in _in_pieces(_read(Source(source, limit, damage), stream, source_format, damage)):
                for event in events:
                    if type(event) is End:
                        open_streams.pop(event.stream, None)
                    else:
                        open_streams[event.stream] = None
                yield events
        except (BadEvent, OSError) as error:
            if isinstance(error, NotText):
                raise
            damage.note(error, quietly=True)
        yield [End(stream=name) for name in open_streams]
        damage.report()
    except BadEvent as error:
        raise _from(label, error) from None


def _open(path: Path) -> BinaryIO:
    try:
        return path.open("rb")
    except OSError as error:
        raise BadEvent(f"{shown_name(path)}: {error.strerror}") from error


def _from(label: str, error: BadEvent) -> BadEvent:
    error.args = (f"{label}{',' if str(error).startswith('line') else ':'} {error}",)
    return error


def _read(
    source: Source, stream: str, source_format: str | None, damage: Damage
) -> Iterator[list[InputEvent]]:
    source.to_utf_8()
    _await_head(source)
    head = bytes(source.held[:HEAD_BYTES])
    if source_format == "docx" or head.startswith(b"PK\x03\x04"):
        yield read_whole("docx", source, stream, damage)
        return
    refuse_binary(head)
    name = source_format or recognise(printable(re.sub(r"\r+\n?", "\n", head.decode(errors="replace"))))
    if name in FEED_FORMATS or (name == "youtube" and head.lstrip().startswith(b"{")):
        named = source_format if name in FEED_FORMATS else None
        yield from JsonReader(stream, named, source.limit, damage).read(source.lines())
    elif name == "text":
        reader = TextReader(stream)
        yield from (reader.read(text, last) for text, last in source.windows())
    else:
        yield read_whole(name, source, stream, damage)


def _await_head(source: Source) -> None:
    """Hold enough to tell the format: all that is ready, and a first telling line at least."""
    while len(source.held) < HEAD_BYTES and not source.ended:
        lines = source.held[: source.held.rfind(b"\n") + 1]
        if not _UNDECIDED.fullmatch(lines):
            break
        source.fill()
    # A pipe of JSON has shown enough, and waiting would only delay its first message.
    if not source.held.startswith(b'{"'):
        source.gather(HEAD_BYTES)


def _in_pieces(batches: Iterable[list[InputEvent]]) -> Iterator[list[InputEvent]]:
    """Cut very long speech, so that no reader of the events has to hold its words all at once."""
    for events in batches:
        first = 0
        for index, event in enumerate(events):
            if isinstance(event, Speech) and len(event.text) > LONGEST_SPEECH and event.final:
                batch = events[first:index]
                for piece in _pieces(event):
                    batch.append(piece)
                    if len(batch) * LONGEST_SPEECH >= WINDOW_BYTES:
                        yield batch
                        batch = []
                yield batch
                first = index + 1
        yield events[first:] if first else events


def _pieces(speech: Speech) -> Iterator[InputEvent]:
    text, start, end = speech.text, speech.start, speech.end
    position = 0
    while position < len(text):
        cut = farthest = position + LONGEST_SPEECH
        if farthest < len(text):
            edges = (
                text.rfind(edge, farthest - LONGEST_SPEECH // 2, farthest) for edge in (". ", "。", " ", "\n")
            )
            cut = next((edge + 1 for edge in edges if edge > 0), farthest)
        cut = min(cut, len(text))
        if start is not None and end is not None:
            span: list[float | None] = [
                round(start + (end - start) * at / len(text), 3) for at in (position, cut)
            ]
        else:
            span = [None if position else start, end if cut == len(text) else None]
        piece_id = speech.id if speech.id is None or not position else f"{speech.id!s:.240} {position}"
        yield cast(
            InputEvent,
            replace(speech, text=text[position:cut].strip(), start=span[0], end=span[1], id=piece_id),
        )
        position = cut
