"""The files and pipes that a command is given, as batches of events."""

import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import click

from segue.schemas import InputEvent
from segue.schemas.files import NotText, read_batches, read_file, stream_names
from segue.schemas.formats import FILE_FORMATS

PIPE = Path("-")
SOURCE = click.Path(exists=True, dir_okay=False, allow_dash=True, path_type=Path)

whisper_option = click.option(
    "--whisper",
    default="base",
    envvar="SEGUE_WHISPER",
    metavar="tiny|base|small|NAME|PATH",
    help="The Whisper model that transcribes sound.",
)


def source_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Give a command `source_format` and `whisper`."""
    choice = click.Choice([*FILE_FORMATS, "audio"], case_sensitive=False)
    help_text = "The input's format. [default: recognised from the content]"
    return click.option("--from", "source_format", type=choice, help=help_text)(whisper_option(command))


def read_sources(
    paths: Sequence[Path], source_format: str | None, whisper: str, language: str | None
) -> Iterator[list[InputEvent]]:
    names = stream_names([Path("stdin") if path == PIPE else path for path in paths])
    for path, name in zip(paths, names, strict=True):
        if source_format != "audio":
            try:
                if path == PIPE:
                    yield from read_batches(sys.stdin.buffer, "stdin", name, source_format)
                else:
                    yield from read_file(path, source_format, name)
                continue
            except NotText:
                if source_format is not None or path == PIPE or not _may_be_sound(path):
                    raise
        from segue.audio import transcribe

        # The prefix keeps FFmpeg from taking a name with a colon for a URL.
        yield from transcribe("-" if path == PIPE else f"file:{path}", name, whisper, language)


def _may_be_sound(path: Path) -> bool:
    import mimetypes

    kind = mimetypes.guess_type(path)[0] or ""
    return not kind.startswith(("image/", "application/pdf", "application/zip", "application/vnd.o")) and (
        path.suffix.lower() not in (".docx", ".txt", ".json", ".jsonl", ".srt", ".vtt")
    )
