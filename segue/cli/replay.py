"""`segue replay`: play files into Kafka."""

import asyncio
import math
from pathlib import Path

import click

from segue.cli.kafka_options import kafka_options, topic_options
from segue.schemas import BadOptions, InputEvent
from segue.schemas.files import read_events, stream_names
from segue.stream import Connection, Publisher
from segue.stream.playback import play


def _speed(value: str | float) -> float:
    speed = 0.0 if str(value).lower() == "max" else float(value)
    if not 0 <= speed <= math.inf:
        raise ValueError("give a positive number, or max")
    return speed


@click.command()
@click.argument(
    "files", nargs=-1, required=True, type=click.Path(exists=True, dir_okay=False, path_type=Path)
)
@click.option("--speed", type=_speed, default=1.0, metavar="TIMES|max", help="Times real time; 0 is max.")
@click.option("--from", "source_format", metavar="FORMAT", help="The files' format. [default: detected]")
@topic_options("input")
@kafka_options()
def replay(
    files: tuple[Path, ...], speed: float, source_format: str | None, input: str, connection: Connection
) -> None:
    """Play FILES into Kafka, all together, and end their streams."""
    # All are read first, so that a bad file leaves no half-sent streams behind.
    recordings = [
        list(read_events(path, source_format, name))
        for path, name in zip(files, stream_names(files), strict=True)
    ]
    origins: dict[str, int] = {}
    for number, events in enumerate(recordings):
        for stream in {event.stream for event in events}:
            if (other := origins.setdefault(stream, number)) != number:
                raise BadOptions(
                    f"{files[other]} and {files[number]} both hold the stream {stream!r}: rename one"
                )
    count = asyncio.run(_send(connection, input, recordings, speed))
    click.echo(f"Sent {count} events of {len(origins)} streams to {input}.", err=True)


async def _send(connection: Connection, topic: str, recordings: list[list[InputEvent]], speed: float) -> int:
    async with Publisher(connection, topic) as publisher:
        return await play(publisher, recordings, speed)
