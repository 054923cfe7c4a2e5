"""`segue segment`."""

import gc
import signal
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

import click

from segue.cli.options import engine_options
from segue.cli.printing import Printer, content_options, output_option
from segue.cli.sources import PIPE, SOURCE, read_sources, source_options
from segue.cli.writer_options import writer_options
from segue.engine import Options
from segue.library import Engine
from segue.schemas import BadEvent, End, InputEvent, SegueError, Speech, Start
from segue.writer import WriterOptions, file_engine

# Batching is the speed, so files are read on until there are this many events.
BATCH_EVENTS = 16384
BATCH_CHARACTERS = 1 << 21
INTERRUPTED = 128 + signal.SIGINT


def parse_date(text: str) -> datetime:
    """An ISO 8601 date; one with no zone is local time."""
    moment = datetime.fromisoformat(text)
    return moment if moment.tzinfo else moment.astimezone()


@click.command()
@click.argument("files", nargs=-1, required=True, type=SOURCE)
@source_options
@output_option
@click.option(
    "-o",
    "--output",
    type=click.Path(path_type=Path),
    help="A file, or an existing folder for a file a stream.",
)
@click.option(
    "--started-at", type=parse_date, metavar="DATE", help="The wall-clock time of second 0, in ISO 8601."
)
@content_options
@writer_options
@engine_options(offline=True)
def segment(
    files: tuple[Path, ...],
    source_format: str | None,
    whisper: str,
    output_format: str | None,
    output: Path | None,
    started_at: datetime | None,
    extras: frozenset[str],
    skip: frozenset[str],
    writer_options: WriterOptions,
    options: Options,
) -> None:
    """Find the chapters of transcripts or recordings. `-` reads standard input as its lines arrive."""
    if (
        output is not None
        and output.is_file()
        and any(path != PIPE and output.samefile(path) for path in files)
    ):
        raise click.UsageError("--output would overwrite an input")
    batches: Iterable[list[InputEvent]] = read_sources(files, source_format, whisper, options.base_language)
    if started_at is not None:
        batches = _dated(batches, started_at)
    live = PIPE in files
    printer = Printer(
        output_format,
        output,
        live,
        files,
        options=options,
        writer_options=writer_options,
        extras=extras,
        skip=skip,
    )
    engine = file_engine(options, writer_options, **printer.needs)
    chapter(batches if live else _merged(batches), engine, printer)
    if not printer.finished:
        click.echo("There is no speech in the input.", err=True)


def chapter(batches: Iterable[list[InputEvent]], engine: Engine, printer: Printer) -> None:
    """Print the chapters of some events. Ctrl-C and bad input still close the streams, so none is lost."""
    # The models' many objects live to the end, so the collector need not keep looking at them.
    gc.freeze()
    try:
        for events in batches:
            with _uninterrupted():
                printer.write(events, engine.process(events))
    except BadEvent:
        printer.write([], engine.finish())
        raise
    except KeyboardInterrupt:
        printer.write([], engine.finish())
        raise click.exceptions.Exit(INTERRUPTED) from None


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Hold a Ctrl-C back until the block is done, so that it cannot leave the engine in mid-step.

    A second one is not held back, since the block may be waiting for an LLM.
    """
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    received: list[int] = []

    def hold(number: int, _: object) -> None:
        if received:
            raise click.exceptions.Exit(INTERRUPTED)
        received.append(number)

    previous = signal.signal(signal.SIGINT, hold)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous)
    if received:
        raise KeyboardInterrupt


def _merged(batches: Iterable[list[InputEvent]]) -> Iterator[list[InputEvent]]:
    merged: list[InputEvent] = []
    characters = 0
    try:
        for events in batches:
            merged += events
            characters += sum(len(event.text) for event in events if isinstance(event, Speech))
            if len(merged) >= BATCH_EVENTS or characters >= BATCH_CHARACTERS:
                yield merged
                merged, characters = [], 0
    except SegueError:
        # The files before a bad one still get their chapters.
        yield merged
        raise
    yield merged


def _dated(batches: Iterable[list[InputEvent]], started_at: datetime) -> Iterator[list[InputEvent]]:
    started: set[str] = set()
    for events in batches:
        dated: list[InputEvent] = []
        for event in events:
            if isinstance(event, Start):
                event.started_at = event.started_at or started_at
            elif event.stream not in started:
                dated.append(Start(stream=event.stream, started_at=started_at))
            (started.discard if isinstance(event, End) else started.add)(event.stream)
            dated.append(event)
        yield dated
