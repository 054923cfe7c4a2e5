"""`segue bench`."""

import os
import platform
from pathlib import Path

import click

from segue.bench.speech import METHODS, Setup
from segue.schemas.errors import needs_extra

SECTIONS = ("peers", "matrix", "limits", "kafka")


@click.command()
@click.argument("corpora", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option(
    "--section",
    "sections",
    multiple=True,
    type=click.Choice(SECTIONS, case_sensitive=False),
    help="Run only this section; repeatable.",
)
@click.option(
    "--only",
    "methods",
    multiple=True,
    type=click.Choice(list(METHODS), case_sensitive=False),
    help="Time only this model or method of Segue's; repeatable.",
)
@click.option(
    "--scale",
    default=1.0,
    type=click.FloatRange(0, 1, min_open=True),
    help="The share of each sample to use, for a quick look.",
)
@click.option(
    "--bootstrap",
    metavar="HOST:PORT",
    help="Also time workers through this Kafka broker, on topics of their own.",
)
def bench(
    corpora: Path, sections: tuple[str, ...], methods: tuple[str, ...], scale: float, bootstrap: str | None
) -> None:
    """Measure speed, memory and accuracy beside the peers, and print Markdown tables.

    CORPORA holds ami/dev, icsi/dev and voa_newscasts/dev.
    """
    if "kafka" in sections and bootstrap is None:
        raise click.UsageError("--section kafka needs --bootstrap")
    with needs_extra("bench"):
        from segue.bench import kafka, tables, targets

    setup = Setup(corpora, scale, methods or tuple(METHODS))
    # A missing corpus should show now, and not some minutes in.
    setup.documents(*tables.CORPORA)
    sample = "" if scale == 1 else f" Samples, streams and hours are scaled by {scale:g}."
    machine = f"{platform.system()} {platform.machine()}, {os.cpu_count()} CPUs"
    click.echo(f"{machine}, Python {platform.python_version()}.{sample}\n")
    figures: tables.Figures = {}
    for name in dict.fromkeys(sections or SECTIONS):
        if name != "kafka" or bootstrap:
            click.echo(f"Running {name}...", err=True)
            results = (
                kafka.section(setup, figures, bootstrap or "")
                if name == "kafka"
                else tables.SECTIONS[name](setup, figures)
            )
            for table in results:
                click.echo(f"{table}\n")
    click.echo(targets.table(figures))
