"""A show's back catalogue: transcripts in any input format, beside the chapters that were published."""

import html
import re
from bisect import bisect_left
from collections.abc import Sequence
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

import msgspec

from segue.engine import Options
from segue.engine.scribe import Scribe
from segue.schemas import BadEvent
from segue.schemas.chapters import origin
from segue.schemas.files import read_events, read_text
from segue.schemas.lines import Line, splice
from segue.schemas.read.subtitles import vtt_cues
from segue.schemas.times import parse_stamp

_MARKED = re.compile(r"(?i)(.+?)[._ -](?:chapters|youtube)\.(?:json|vtt|txt)|(.+)\.(?:description|chapters)")
_TRANSCRIPT = re.compile(r"(?i)(.+?)\.(?:jsonl?|ndjson|vtt|srt|ctm|txt)(?:\.gz)?")
_STAMP = r"[(\[]?((?:\d{1,3}:)?\d{1,3}:[0-5]\d(?:\.\d{1,3})?)[)\]]?"
_TIME_FIRST = re.compile(rf"(?:[^\w(\[]*|\d+[.)] +){_STAMP}(?: *[-–] *{_STAMP})?(?:[\s:|–—-]+(.*))?")
_TIME_LAST = re.compile(rf"(.*?)[\s:|–—-]+{_STAMP}")
# A chapter that starts on the first words is the opening, which is no change of topic.
OPENING_SECONDS = 5.0


class Chapter(NamedTuple):
    start: float
    title: str | None


class _PodcastChapter(msgspec.Struct, rename="camel"):
    start_time: float
    title: str | None = None
    toc: bool = True


class _PodcastChapters(msgspec.Struct):
    chapters: list[_PodcastChapter]


def episodes(paths: Sequence[Path]) -> dict[Path, Path]:
    """Each transcript that has a chapter file, with that file. `ep1.en.srt` goes with `ep1.chapters.json`."""
    chapters = {
        (match[1] or match[2]).lower(): path for path in paths if (match := _MARKED.fullmatch(path.name))
    }
    found: dict[Path, Path] = {}
    for path in paths:
        match = _TRANSCRIPT.fullmatch(path.name.lower())
        if match and not _MARKED.fullmatch(path.name):
            names = (match[1], match[1].rpartition(".")[0])
            if own := next((chapters[name] for name in names if name in chapters), None):
                found.setdefault(own, path)
    if missing := [path for path in chapters.values() if path not in found]:
        raise BadEvent(f"{missing[0]}: there is no transcript of the same name beside it")
    return {transcript: own for own, transcript in found.items()}


def read_chapters(path: Path) -> list[Chapter]:
    """Podcasting 2.0 JSON, WebVTT, or a description with a time on each chapter's line, as on YouTube."""
    text = read_text(path)
    if path.suffix.lower() == ".json":
        try:
            listed = msgspec.json.decode(text, type=_PodcastChapters, strict=False).chapters
        except msgspec.DecodeError as error:
            raise BadEvent(f"{path} is not Podcasting 2.0 chapters: {error}") from error
        chapters = [Chapter(chapter.start_time, chapter.title) for chapter in listed if chapter.toc]
    elif path.suffix.lower() == ".vtt":
        chapters = [Chapter(cue.start, html.unescape(" ".join(cue.lines))) for cue in vtt_cues(text)]
    else:
        chapters = [chapter for line in text.splitlines() if (chapter := _described(line.strip()))]
    if not chapters:
        raise BadEvent(f"{path} lists no chapters; a line of a description looks like '12:30 The budget'")
    return sorted(chapters, key=lambda chapter: chapter.start)


def _described(line: str) -> Chapter | None:
    if match := _TIME_FIRST.fullmatch(line):
        return Chapter(parse_stamp(match[1]), match[3])
    match = _TIME_LAST.fullmatch(line[-500:])
    return Chapter(parse_stamp(match[2]), match[1]) if match else None


def read_episode(transcript: Path, chapters: Path) -> tuple[list[Line], dict[int, str | None]]:
    """The lines that count, and the title of each one that starts a chapter."""
    lines: list[Line] = []
    events = list(read_events(transcript))
    for line in Scribe(Options()).process(events, range(len(events))):
        if lines and (line.stream, line.session) != (lines[0].stream, lines[0].session):
            raise BadEvent(f"{transcript} holds several streams: give each episode a file of its own")
        splice(lines, line)
    starts = [line.start for line in lines if line.start is not None]
    if not starts or len(starts) < len(lines):
        raise BadEvent(
            f"{transcript} needs times on all its speech, to place the chapters of {chapters.name}"
        )
    zero, latest = origin(starts[0]), list(accumulate(starts, max))
    titles: dict[int, str | None] = {}
    for chapter in read_chapters(chapters):
        time = zero + chapter.start
        if time <= starts[0] + OPENING_SECONDS:
            titles[0] = chapter.title
        elif time <= (lines[-1].end or latest[-1]):
            after = min(bisect_left(latest, time), len(lines) - 1)
            titles[after - (after > 0 and time - latest[after - 1] < latest[after] - time)] = chapter.title
    return lines, titles
