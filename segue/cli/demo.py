"""`segue demo`."""

import time
from collections.abc import Iterator

import click

from segue.cli.options import engine_options
from segue.cli.printing import Printer, content_options, output_option
from segue.cli.segment import chapter
from segue.cli.writer_options import writer_options
from segue.demo import NEWSCAST, paced
from segue.engine import Options
from segue.library import Engine
from segue.schemas import InputEvent
from segue.writer import WriterOptions

TERMINAL_SPEED = 40.0
PAGE_SPEED = 6.0


@click.command()
@click.option(
    "--speed",
    type=click.FloatRange(min=0),
    help=f"Times real time; 0 does not wait. [default: {TERMINAL_SPEED:g}, or {PAGE_SPEED:g} with --web]",
)
@click.option(
    "--web", is_flag=True, help="Play it on the live page, with a meeting beside it, until interrupted."
)
@click.option(
    "--port", type=click.IntRange(0, 65535), default=8765, help="The live page's port; 0 takes a free one."
)
@output_option
@content_options
@writer_options
@engine_options()
def demo(
    speed: float | None,
    web: bool,
    port: int,
    output_format: str | None,
    extras: frozenset[str],
    skip: frozenset[str],
    writer_options: WriterOptions,
    options: Options,
) -> None:
    """Play a bundled newscast and watch its chapters appear."""
    if web:
        from segue.web import Settings, run

        run(
            options,
            Settings(port=port, demo_speed=PAGE_SPEED if speed is None else speed, writer=writer_options),
        )
        return
    printer = Printer(
        output_format or ("events" if extras else "table"),
        live=True,
        options=options,
        writer_options=writer_options,
        extras=extras,
        skip=skip,
    )
    engine = Engine(options, **printer.needs)
    speed = TERMINAL_SPEED if speed is None else speed
    pace = f" at {speed:g} times real time" if speed else ""
    click.echo(f"Playing a made-up newscast{pace}. Each chapter shows as it is found.\n", err=True)
    chapter(_play(speed), engine, printer)


def _play(speed: float) -> Iterator[list[InputEvent]]:
    for wait, event in paced(NEWSCAST, speed):
        time.sleep(wait)
        yield [event]
