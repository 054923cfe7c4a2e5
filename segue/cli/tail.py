"""`segue tail`: follow the worker's output."""

import asyncio
from contextlib import suppress

import click
import msgspec
from aiokafka import ConsumerRecord

from segue.cli.kafka_options import kafka_options, topic_options
from segue.stream import Connection, follow
from segue.stream.limits import Refusal
from segue.stream.settings import Settings
from segue.stream.wire import Wire


@click.command()
@click.option(
    "--topic", "others", multiple=True, metavar="TOPIC", help="Follow this one, such as the dead letters."
)
@click.option("--stream", "streams", multiple=True, metavar="ID", help="Show only this stream.")
@click.option("--from-start/--from-now", default=True, help="Whether to begin with the earlier output.")
@click.option("--exit", "to_end", is_flag=True, help="Stop at the present end.")
@topic_options("boundaries", "segments")
@kafka_options()
def tail(
    others: tuple[str, ...],
    streams: tuple[str, ...],
    from_start: bool,
    to_end: bool,
    boundaries: str,
    segments: str,
    connection: Connection,
) -> None:
    """Print committed boundaries and segments as JSON Lines."""
    wire = Wire(Settings(), connection)
    keys = {stream.encode() for stream in streams}

    async def show() -> None:
        topics = others or (boundaries, segments)
        async with follow(connection, *topics, from_start=from_start, to_end=to_end) as records:
            async for record in records:
                if not keys or record.key in keys:
                    click.echo(_line(record, wire))

    with suppress(KeyboardInterrupt):
        asyncio.run(show())


def _line(record: ConsumerRecord, wire: Wire) -> bytes:
    notes = {
        name.removeprefix("segue."): _text(value)
        for name, value in record.headers
        if name.startswith("segue.")
    }
    if notes:
        return msgspec.json.encode({**notes, "key": _text(record.key), "value": _text(record.value)})
    value = wire.read(record)[1]
    if isinstance(value, Refusal):
        raise value
    return value or b"null"


def _text(data: bytes | None) -> str | None:
    return None if data is None else data.decode(errors="backslashreplace")
