"""`segue clip`."""

import re
import shutil
import subprocess
from pathlib import Path

import click

from segue.cli.gather import Gatherer
from segue.cli.options import engine_options
from segue.cli.printing import KINDS, Choices, write_out
from segue.cli.sources import SOURCE, read_sources, source_options
from segue.cli.writer_options import writer_options
from segue.engine import Options
from segue.schemas import BadEvent, BadOptions
from segue.schemas.chapters import Chapter, clips
from segue.writer import WriterOptions, file_engine, open_writer, summarised

NAME_BYTES = 80


@click.command()
@click.argument("recording", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.argument("transcript", required=False, type=SOURCE)
@click.option(
    "-o",
    "--output",
    type=click.Path(file_okay=False, path_type=Path),
    help="The folder for the clips. [default: the recording's name and -clips]",
)
@click.option(
    "--skip",
    type=Choices(*KINDS, "none"),
    default=",".join(KINDS[1:]),
    help="The kinds of chapter that get no clip.",
)
@click.option("--copy", is_flag=True, help="Do not encode again: quick, but video starts at a key frame.")
@source_options
@writer_options
@engine_options(offline=True)
def clip(
    recording: Path,
    transcript: Path | None,
    output: Path | None,
    skip: frozenset[str],
    copy: bool,
    source_format: str | None,
    whisper: str,
    writer_options: WriterOptions,
    options: Options,
) -> None:
    """Cut a recording into one file for each story. With no TRANSCRIPT, Whisper makes one."""
    if shutil.which("ffmpeg") is None:
        raise BadOptions("`segue clip` needs FFmpeg, and there is no `ffmpeg` on the PATH")
    source = (recording, "audio") if transcript is None else (transcript, source_format)
    engine, writer = (
        file_engine(options, writer_options, excerpts=writer_options.enabled),
        open_writer(writer_options),
    )
    batches = read_sources([source[0]], source[1], whisper, options.base_language)
    events = [event for batch in batches for event in batch]
    outputs = summarised([*engine.process(events), *engine.finish()], writer, lambda excerpt: False)
    streams = list(Gatherer(options.agenda, skip).add(events, outputs))
    if len(streams) != 1:
        raise BadEvent(f"{source[0]} must hold the speech of one stream, and has {len(streams)}")
    stories = clips(streams[0])
    if not stories:
        raise BadOptions("every chapter is of a kind that is skipped: try --skip none")
    folder = output or Path(f"{recording.stem}-clips")
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise BadOptions(f"cannot make {folder}: {error.strerror}") from error
    for number, story in enumerate(stories, 1):
        path = folder / f"{number:0{max(2, len(str(len(stories))))}}-{_slug(story.title)}{recording.suffix}"
        if path.exists() and path.samefile(recording):
            raise BadOptions(f"{path} would overwrite the recording: give another --output")
        _cut(recording, story, path, copy)
        write_out(f"{path}\n".encode(errors="surrogateescape"))


def _slug(title: str) -> str:
    words = "-".join(re.findall(r"\w+", re.sub("['’]", "", title.lower())))
    return words.encode()[:NAME_BYTES].decode(errors="ignore").strip("-") or "clip"


def _cut(recording: Path, story: Chapter, path: Path, copy: bool) -> None:
    # The prefix keeps FFmpeg from taking a name for an option or a URL.
    command = ["ffmpeg", "-nostdin", "-y", "-v", "error", "-abort_on", "empty_output"]
    command += ["-ss", f"{story.start}ms", "-i", f"file:{recording}", "-t", f"{story.end - story.start}ms"]
    command += ["-map_chapters", "-1", "-metadata", f"title={story.title}", *(["-c", "copy"] if copy else [])]
    result = subprocess.run([*command, f"file:{path}"], capture_output=True, text=True, errors="replace")
    if result.returncode:
        path.unlink(missing_ok=True)
        reason = result.stderr.strip().rpartition("\n")[2]
        raise BadEvent(f"FFmpeg cannot cut {recording} at {story.start / 1000:g} s: {reason}")
