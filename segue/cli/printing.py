"""Writes the engine's outputs to the terminal, or to files."""

import re
import sys
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import Any, TypedDict, get_args

import click
import msgspec

from segue.cli.gather import Gatherer
from segue.engine import Options
from segue.schemas import BadOptions, InputEvent, Line, Notice, OutputEvent, Segment
from segue.schemas.chapters import FORMATS, Transcript, one_line, origin, place_of, title_of, warning
from segue.schemas.outputs import Kind
from segue.schemas.summaries import Excerpt, Summary
from segue.writer import WriterOptions, open_writer, summarised

KINDS = get_args(Kind)
OUTPUT_FORMATS = ("events", *FORMATS)


class Needs(TypedDict):
    lines: bool
    hints: bool
    excerpts: bool


class Choices(click.ParamType):
    """Any of some words, with commas between them."""

    name = "list"

    def __init__(self, *choices: str) -> None:
        self._choice = click.Choice(choices, case_sensitive=False)

    def get_metavar(self, param: click.Parameter, ctx: click.Context) -> str:
        return ",".join(self._choice.choices)

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> frozenset[str]:
        words = value.replace(",", " ").split() if isinstance(value, str) else value
        return frozenset(self._choice.convert(word, param, ctx) for word in words)


output_option = click.option(
    "--to",
    "output_format",
    type=click.Choice(OUTPUT_FORMATS, case_sensitive=False),
    help="The output's format. [default: table on a terminal, else events]",
)


def content_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Give a command `extras` and `skip`, which `Printer` takes."""
    extras = Choices("summaries", "hints")
    skip = click.option(
        "--skip", type=Choices(*KINDS), default="", help="Kinds to leave out of chapter files."
    )
    return click.option("--with", "extras", type=extras, default="", help="More types of event.")(
        skip(command)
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
        *,
        options: Options | None = None,
        writer_options: WriterOptions | None = None,
        extras: Collection[str] = (),
        skip: Collection[str] = (),
    ) -> None:
        on_terminal = sys.stdout.isatty() and destination is None
        self._format = output_format or ("table" if on_terminal and not extras else "events")
        self._events = self._format == "events"
        writes = "summaries" in extras or not self._events
        if "summaries" in extras and not (writer_options and writer_options.enabled):
            raise BadOptions("--with summaries needs a writer: add --writer embedded, or --writer URL")
        if skip and self._events:
            click.echo("--skip is for chapter files: events are all printed, each with its kind.", err=True)
        self._writer = open_writer(writer_options) if writes and writer_options else None
        self.needs: Needs = {
            "lines": self._format == "markdown",
            "hints": self._events and "hints" in extras,
            "excerpts": self._writer is not None,
        }
        """The optional outputs that the engine must give."""
        self._destination = destination
        self._live = live and self._format == "table" and destination is None
        self._inputs = [path for path in inputs if path.is_file()]
        self._gatherer = Gatherer(options.agenda if options else None, skip)
        self._origins: dict[str, float] = {}
        self._unannounced: dict[tuple[str, int], str] = {}
        """The places of the open chapters that wait for a written title."""
        self._taken: set[str] = set()
        self._files: dict[str, Path] = {}
        self._started: set[Path] = set()
        self.finished = 0
        """How many streams have ended with some speech."""

    def write(self, events: Sequence[InputEvent], outputs: Sequence[OutputEvent]) -> None:
        """Take in a batch of events, and the outputs that it forced."""
        for output in outputs:
            if isinstance(output, Notice):
                click.echo(f"{one_line(output.stream)}: {one_line(output.message)}", err=True)
        outputs = summarised(outputs, self._writer, self._wants_open)
        if self._events:
            self._print([output for output in outputs if not isinstance(output, Notice | Line)])
            return
        if self._live:
            for output in outputs:
                self._announce(output)
        for transcript in self._gatherer.add(events, outputs):
            self._finish(transcript)

    def _wants_open(self, excerpt: Excerpt) -> bool:
        return self._events or (excerpt.stream, excerpt.index) in self._unannounced

    def _print(self, outputs: Sequence[OutputEvent]) -> None:
        self.finished += sum(isinstance(output, Segment) and output.last for output in outputs)
        if self._destination is not None and self._destination.is_dir():
            for output in outputs:
                self._emit(output.stream, ".events.jsonl", msgspec.json.encode(output) + b"\n")
        elif outputs:
            self._emit("", "", msgspec.json.Encoder().encode_lines(outputs))

    def _announce(self, output: OutputEvent) -> None:
        """Print a chapter as it opens, or with a writer, as soon as it has a written title."""
        if isinstance(output, Segment) and output.status == "open":
            if not output.index:
                self._origins[output.stream] = origin(output.start)
            place, title = place_of(output, self._origins[output.stream]), title_of(output)
            if self._writer is not None:
                self._unannounced[output.stream, output.index] = place
                return
        elif isinstance(output, Summary) and (output.stream, output.index) in self._unannounced:
            place, title = self._unannounced.pop((output.stream, output.index)), one_line(output.title)
        else:
            return
        stream = f"{one_line(output.stream)}: " if len(self._origins) > 1 else ""
        write_out(f"{place:>8}  {stream}{title}\n".encode())

    def _finish(self, transcript: Transcript) -> None:
        form, stream = FORMATS[self._format], transcript.segments[0].stream
        text = form.write(transcript)
        if message := warning(self._format, text):
            click.echo(f"{one_line(stream)}: {message}", err=True)
        if self._destination is None or not self._destination.is_dir():
            if self.finished and form.needs_times:
                raise BadOptions(f"--to {self._format} holds one stream: give --output FOLDER for several")
            text = "\n" * (self.finished > 0 or self._live) + text
        self._emit(stream, form.suffix, text.encode())
        self._files.pop(stream, None)
        self.finished += 1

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
