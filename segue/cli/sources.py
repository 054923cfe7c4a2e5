"""The files and pipes that a command is given, as batches of events."""

import sys
from collections.abc import Callable, Iterator, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import click

from segue.schemas import BadEvent, InputEvent
from segue.schemas.errors import MissingExtra
from segue.schemas.files import NotText, read_batches, read_file, shown_name, stream_names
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
    """Yield all that can be read of each input, and then raise for those that were bad."""
    names = stream_names([Path("stdin") if path == PIPE else path for path in paths])
    errors = []
    for path, name in zip(paths, names, strict=True):
        try:
            yield from _read_source(path, name, source_format, whisper, language)
        except BadEvent as error:
            errors.append(str(error))
    if errors:
        raise BadEvent("\n".join(errors))


def _read_source(
    path: Path, name: str, source_format: str | None, whisper: str, language: str | None
) -> Iterator[list[InputEvent]]:
    if source_format != "audio":
        try:
            if path == PIPE:
                # A pipe may run for days, so its faults cannot wait for the end.
                yield from read_batches(sys.stdin.buffer, "stdin", name, source_format, notify=_warn)
            else:
                yield from read_file(path, source_format, name)
            return
        except NotText as error:
            if path == PIPE and error.sound:
                raise BadEvent("stdin: this seems to be sound: add `--from audio`") from None
            if source_format is not None or path == PIPE or not _may_be_sound(path, error):
                raise
    try:
        from segue.audio import transcribe
    except MissingExtra as error:
        raise BadEvent(f"{shown_name(path)}: this seems to be sound or video, and {error}") from None
    # The prefix keeps FFmpeg from taking a name with a colon for a URL.
    yield from transcribe("-" if path == PIPE else f"file:{path}", name, whisper, language)


def _warn(message: str) -> None:
    click.echo(f"Warning: {message}", err=True)


def _may_be_sound(path: Path, error: NotText) -> bool:
    import mimetypes

    if error.sound is not None:
        return error.sound
    kind = mimetypes.guess_type(path)[0]
    if kind is None:
        # FFmpeg knows more kinds than the system does, but can be asked only if it is there.
        return find_spec("av") is not None and path.suffix.lower() not in (".jsonl", ".srt", ".vtt")
    return kind.startswith(("audio/", "video/")) or path.suffix.lower() in (".ts", ".mxf", ".ogx")
