"""`segue listen`."""

import asyncio
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import chain
from pathlib import Path
from urllib.parse import urlsplit

import click

from segue.cli.kafka_options import kafka_options, topic_options
from segue.cli.options import engine_options
from segue.cli.printing import Printer, content_options, output_option
from segue.cli.segment import chapter
from segue.cli.sources import whisper_option
from segue.cli.writer_options import writer_options
from segue.engine import Options
from segue.engine.options import PER_STREAM
from segue.library import Engine
from segue.schemas import End, InputEvent, Start
from segue.stream import Connection, Publisher
from segue.writer import WriterOptions


@click.command()
@click.argument("source")
@click.option("--stream", help="The stream's id. [default: the last part of the source's path]")
@click.option(
    "--demuxer", metavar="NAME", help="FFmpeg's input format, for a device or raw sound, such as alsa."
)
@whisper_option
@output_option
@content_options
@writer_options
@engine_options()
@kafka_options(optional=True)
@topic_options("input")
def listen(
    source: str,
    stream: str | None,
    demuxer: str | None,
    whisper: str,
    output_format: str | None,
    extras: frozenset[str],
    skip: frozenset[str],
    writer_options: WriterOptions,
    options: Options,
    connection: Connection | None,
    input: str,
) -> None:
    """Transcribe live sound and chapter it. SOURCE is anything that FFmpeg opens, or `-`.

    With --bootstrap, the words go to Kafka for `segue serve` to chapter.
    """
    from segue.audio.transcribe import LIVE_PIECE, transcribe

    stream = stream or ("stdin" if source == "-" else Path(urlsplit(source).path).stem[:200] or "live")
    # On Kafka, what the command line leaves at its default is left to the worker.
    chosen = {
        name: getattr(options, name)
        for name in PER_STREAM
        if getattr(options, name) != getattr(Options(), name)
    }
    start: list[InputEvent] = [Start(stream=stream, started_at=datetime.now(UTC), **chosen)]
    batches = chain([start], transcribe(source, stream, whisper, options.language, LIVE_PIECE, demuxer))
    if connection is not None:
        _publish(batches, stream, Publisher(connection, input))
        return
    printer = Printer(
        output_format, live=True, options=options, writer_options=writer_options, extras=extras, skip=skip
    )
    chapter(batches, Engine(options, **printer.needs), printer)


def _publish(batches: Iterator[list[InputEvent]], stream: str, publisher: Publisher) -> None:
    # Whisper runs between turns of the loop, on this thread, so that Ctrl-C stops it at once.
    with asyncio.Runner() as runner:
        runner.run(publisher.__aenter__())
        try:
            for events in batches:
                runner.run(publisher.publish(events))
                runner.run(publisher.flush())
        except KeyboardInterrupt:
            runner.run(publisher.publish([End(stream=stream)]))
        finally:
            runner.run(publisher.__aexit__())
