"""Writes the engine's outputs to the terminal, or to files."""

import re
import sys
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import click
import msgspec

from segue.schemas import BadOptions, InputEvent, Line, Notice, OutputEvent, Segment, Speaker
from segue.schemas.chapters import FORMATS, YOUTUBE_FEWEST, Transcript, one_line, origin, place_of, title_of
from segue.schemas.lines import splice

OUTPUT_FORMATS = ("events", *FORMATS)

output_option = click.option(
    "--to",
    "output_format",
    type=click.Choice(OUTPUT_FORMATS, case_sensitive=False),
    help="The output's format. [default: table on a terminal, else events]",
)


def write_out(data: bytes) -> None:
    """Bytes, since the formats are UTF-8 whatever the console's encoding."""
    sys.stdout.buffer.write(data)
    sys.stdout.buffer.flush()


class Printer:
    """Prints events as they come, and each stream's chapters when it ends.

    `destination` is a file, or a folder that gets a file for each stream. If `live`, a table is preceded by a
    line for each chapter as it is found. None of `inputs` is written over.
    """

    def __init__(
        self,
        output_format: str | None,
        destination: Path | None = None,
        live: bool = False,
        inputs: Sequence[Path] = (),
    ) -> None:
        self._format = output_format or ("table" if sys.stdout.isatty() and destination is None else "events")
        self._destination = destination
        self._live = live and self._format == "table" and destination is None
        self._inputs = [path for path in inputs if path.is_file()]
        self._segments: defaultdict[str, dict[int, Segment]] = defaultdict(dict)
        self._lines: defaultdict[str, list[Line]] = defaultdict(list)
        self._names: defaultdict[str, dict[str, str]] = defaultdict(dict)
        self._origins: dict[str, float] = {}
        self._taken: set[str] = set()
        self._streams: set[str] = set()
        self._files: dict[str, Path] = {}
        self._started: set[Path] = set()
        self.finished = 0
        """How many streams have ended with some speech."""

    @property
    def needs_lines(self) -> bool:
        """Whether the engine must give the transcript's lines."""
        return self._format == "markdown"

    def write(self, events: Sequence[InputEvent], outputs: Sequence[OutputEvent]) -> None:
        """Take in a batch of events, and the outputs that it forced."""
        if self.needs_lines:
            for event in events:
                if isinstance(event, Speaker):
                    self._names[event.stream][str(event.speaker)] = event.name
        printed = []
        for output in outputs:
            if isinstance(output, Notice):
                click.echo(f"{one_line(output.stream)}: {output.message}", err=True)
            elif isinstance(output, Line):
                splice(self._lines[output.stream], output)
            elif self._format == "events":
                printed.append(output)
            elif isinstance(output, Segment):
                self._add(output)
            self.finished += isinstance(output, Segment) and output.last
        if self._destination is not None and self._destination.is_dir():
            for output in printed:
                self._emit(output.stream, ".events.jsonl", msgspec.json.encode(output) + b"\n")
        elif printed:
            self._emit("", "", msgspec.json.Encoder().encode_lines(printed))

    def _add(self, segment: Segment) -> None:
        if segment.status == "closed":
            self._segments[segment.stream][segment.index] = segment
            if segment.last:
                self._finish(segment.stream)
        elif self._live:
            self._streams.add(segment.stream)
            stream = f"{one_line(segment.stream)}: " if len(self._streams) > 1 else ""
            if not segment.index:
                self._origins[segment.stream] = origin(segment.start)
            place = place_of(segment, self._origins[segment.stream])
            write_out(f"{place:>8}  {stream}{title_of(segment)}\n".encode())

    def _finish(self, stream: str) -> None:
        form = FORMATS[self._format]
        segments = list(self._segments.pop(stream).values())
        text = form.write(Transcript(segments, self._lines.pop(stream, []), self._names.pop(stream, {})))
        if self._format == "youtube" and text.count("\n") < YOUTUBE_FEWEST:
            click.echo(
                f"{one_line(stream)}: YouTube needs {YOUTUBE_FEWEST} chapters: try --granularity fine",
                err=True,
            )
        if self._destination is None or not self._destination.is_dir():
            if self.finished and form.needs_times:
                raise BadOptions(f"--to {self._format} holds one stream: give --output FOLDER for several")
            text = "\n" * (self.finished > 0 or self._live) + text
        self._emit(stream, form.suffix, text.encode())
        self._files.pop(stream, None)

    def _emit(self, stream: str, suffix: str, data: bytes) -> None:
        if self._destination is None:
            write_out(data)
            return
        path = self._destination
        if path.is_dir():
            path = self._files.get(stream) or self._files.setdefault(
                stream, self._new_file(path, stream, suffix)
            )
        try:
            with path.open("ab" if path in self._started else "wb") as file:
                file.write(data)
        except OSError as error:
            raise BadOptions(f"cannot write {path}: {error.strerror}") from error
        self._started.add(path)

    def _new_file(self, folder: Path, stream: str, suffix: str) -> Path:
        # A stream's id is the input's text, so it must not lead out of the folder.
        name = re.sub(r"[^\w .-]|^\.", "_", stream)[:60]
        path, number = folder / f"{name}{suffix}", 1
        # Some file systems ignore case.
        while path.name.casefold() in self._taken or (
            path.exists() and any(map(path.samefile, self._inputs))
        ):
            number += 1
            path = folder / f"{name}-{number}{suffix}"
        self._taken.add(path.name.casefold())
        return path
