"""Transcript files, as input events."""

import gzip
from collections.abc import Iterator
from pathlib import Path

from segue.schemas.decode import decode_event
from segue.schemas.errors import BadEvent
from segue.schemas.inputs import End, InputEvent


def read_events(path: Path, source_format: str | None = None) -> Iterator[InputEvent]:
    """Yield a file's events, and then an `End` for each stream that is still open."""
    name = Path(path.name.removesuffix(".gz")).stem
    open_streams: dict[str, None] = {}
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8-sig") as lines:
        for number, line in enumerate(lines, 1):
            if line.isspace():
                continue
            try:
                event = decode_event(line)
            except BadEvent as error:
                raise BadEvent(f"{path}, line {number}: {error}") from error
            event.stream = event.stream or name
            open_streams[event.stream] = None
            if isinstance(event, End):
                del open_streams[event.stream]
            yield event
    for stream in open_streams:
        yield End(stream=stream)
