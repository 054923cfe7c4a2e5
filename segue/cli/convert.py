"""`segue convert`."""

from pathlib import Path

import click

from segue.cli.printing import write_out
from segue.cli.sources import SOURCE, read_sources, source_options
from segue.schemas.decode import encode_event


@click.command()
@click.argument("files", nargs=-1, required=True, type=SOURCE)
@source_options
@click.option("--language", metavar="CODE", help="The language of a recording. [default: detected]")
def convert(files: tuple[Path, ...], source_format: str | None, whisper: str, language: str | None) -> None:
    """Print any supported input as input events. `-` reads standard input as its lines arrive."""
    for events in read_sources(files, source_format, whisper, language):
        write_out(b"".join(encode_event(event) + b"\n" for event in events))
