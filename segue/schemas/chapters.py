"""A finished stream's chapters, in the formats that players and sites take."""

import html
import re
from bisect import bisect_left
from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from segue.schemas.errors import BadOptions
from segue.schemas.lines import Line
from segue.schemas.outputs import Segment
from segue.schemas.times import full_stamp, short_stamp
from segue.schemas.words import close_up, split_words

# No recording has so long a silence before its first word, so such times are of the day, or since 1970.
LONGEST_LEAD_IN = 3600.0
YOUTUBE_FEWEST = 3
YOUTUBE_SHORTEST = 10
YOUTUBE_BYTES = 5000
HLS_CLASS = "dev.segue.chapter"
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_MARKDOWN = re.compile(r"[\\`*_\[\]<>#|~&$]|^[-+=]")
_LIST_NUMBER = re.compile(r"^\d+(?=[.)])")


class Transcript(NamedTuple):
    """One stream's closed segments, and its lines where the format needs them."""

    segments: Sequence[Segment]
    lines: Sequence[Line] = ()
    names: Mapping[str, str] = {}
    """The names that `speaker` events gave, by the speaker's label as text."""

    @property
    def origin(self) -> float:
        return origin(next((segment.start for segment in self.segments if segment.start is not None), None))


class _Chapter(NamedTuple):
    start: int
    end: int
    """Both in milliseconds."""
    title: str


def origin(first_start: float | None) -> float:
    """The time that chapters count from, in a stream whose first word is at `first_start`."""
    return first_start if first_start is not None and first_start >= LONGEST_LEAD_IN else 0.0


def one_line(text: str) -> str:
    """Text with nothing in it that could end a line or steer a terminal."""
    return " ".join(_UNPRINTABLE.sub(" ", text).split())


def title_of(segment: Segment) -> str:
    return one_line(segment.title) or f"Chapter {segment.index + 1}"


def place_of(segment: Segment, origin: float = 0.0) -> str:
    """Where a segment starts: a time, or a word's number in untimed speech."""
    return f"word {segment.offset + 1}" if segment.start is None else short_stamp(segment.start - origin)


def table(transcript: Transcript) -> str:
    rows = [("#", "Start", "Length", "Title")]
    for segment in transcript.segments:
        if segment.start is not None and segment.end is not None:
            length = short_stamp(segment.end - segment.start)
        else:
            length = f"{(segment.end_offset or segment.offset) - segment.offset} words"
        rows.append((str(segment.index + 1), place_of(segment, transcript.origin), length, title_of(segment)))
    widths = [max(len(row[column]) for row in rows) for column in range(3)]
    lines = ["  ".join([*map(str.rjust, row, widths), row[3]]) for row in rows]
    return _lines([one_line(transcript.segments[0].stream), *lines])


def webvtt(transcript: Transcript) -> str:
    cues = [
        f"\n{number}\n{full_stamp(start)} --> {full_stamp(end)}\n{html.escape(title, quote=False)}"
        for number, (start, end, title) in enumerate(_timed(transcript), 1)
    ]
    return _lines(["WEBVTT", *cues])


def youtube(transcript: Transcript) -> str:
    chapters = _timed(transcript)
    marks = [(0, chapters[0].title)]
    for start, _, title in chapters[1:]:
        if start // 1000 - marks[-1][0] < YOUTUBE_SHORTEST:
            # The earlier chapter is the one that is too short, so the later one names them both.
            marks[-1] = (marks[-1][0], title)
        elif chapters[-1].end // 1000 - start // 1000 >= YOUTUBE_SHORTEST:
            marks.append((start // 1000, title))
    # Past some 200 chapters, the description would have room for no titles.
    while len(marks) > YOUTUBE_BYTES // 25:
        del marks[min(range(1, len(marks)), key=lambda index: marks[index][0] - marks[index - 1][0])]
    # Angle brackets are refused, and `12:30` would be taken for a stamp: look-alikes stand in.
    lines = [
        f"{short_stamp(second)} {re.sub(r'(?<=[0-9]):(?=[0-9])', '∶', title)}".replace("<", "‹")
        .replace(">", "›")
        .encode()
        for second, title in marks
    ]
    if sum(map(len, lines)) + len(lines) > YOUTUBE_BYTES:
        lines = [line[: YOUTUBE_BYTES // len(lines) - 1] for line in lines]
    return _lines([line.decode(errors="ignore") for line in lines])


def podcast(transcript: Transcript) -> str:
    chapters = [
        {"startTime": start / 1000, "endTime": end / 1000, "title": title}
        for start, end, title in _timed(transcript)
    ]
    return _lines(
        [msgspec.json.format(msgspec.json.encode({"version": "1.2.0", "chapters": chapters})).decode()]
    )


def ffmetadata(transcript: Transcript) -> str:
    lines = [";FFMETADATA1"]
    for start, end, title in _timed(transcript):
        escaped = re.sub(r"[=;#\\]", r"\\\g<0>", title)
        # FFmpeg takes any backslash before a line's end, even an escaped one, to continue the line.
        escaped += " " * title.endswith("\\")
        lines += ["[CHAPTER]", "TIMEBASE=1/1000", f"START={start}", f"END={end}", f"title={escaped}"]
    return _lines(lines)


def hls(transcript: Transcript) -> str:
    """The tags to put before a media playlist's first segment. With no `started_at`, they count from 1970."""
    _timed(transcript)
    first, *later = transcript.segments
    ends = [*(segment.start for segment in later), transcript.segments[-1].end]
    segments = [replace(segment, end=end) for segment, end in zip(transcript.segments, ends, strict=True)]
    origin = _EPOCH if first.wall_start is None else first.wall_start - timedelta(seconds=first.start or 0)
    return _lines([f"#EXT-X-PROGRAM-DATE-TIME:{_date(origin)}", *map(hls_date_range, segments)])


def hls_date_range(segment: Segment) -> str:
    """A segment's tag. An open segment's lasts until the next one starts."""
    start = segment.wall_start or _EPOCH + timedelta(seconds=segment.start or 0)
    if segment.start is None or segment.end is None:
        extent = "END-ON-NEXT=YES"
    else:
        extent = f"DURATION={segment.end - segment.start:.3f}"
    # A quoted string has no escapes.
    title = title_of(segment).replace('"', "”")
    return (
        f'#EXT-X-DATERANGE:ID="{segment.id}",CLASS="{HLS_CLASS}",START-DATE="{_date(start)}",{extent},'
        f'X-DEV-SEGUE-TITLE="{title}"'
    )


def markdown(transcript: Transcript) -> str:
    # A late correction may have more words than offsets.
    words = [
        (line.offset + min(number, line.words - 1), line.speaker, word)
        for line in transcript.lines
        for number, word in enumerate(split_words(line.text))
    ]
    offsets = [offset for offset, _, _ in words]
    blocks = [f"# {_markdown_text(transcript.segments[0].stream)}"]
    for segment in transcript.segments:
        stamp = "" if segment.start is None else f" ({place_of(segment, transcript.origin)})"
        blocks.append(f"## {_markdown_text(title_of(segment))}{stamp}")
        end = None if segment.last else bisect_left(offsets, segment.end_offset or 0)
        for speaker, turn in groupby(words[bisect_left(offsets, segment.offset) : end], key=itemgetter(1)):
            name = transcript.names.get(str(speaker), str(speaker))
            label = "" if speaker is None else f"**{_markdown_text(name)}:** "
            blocks.append(label + _markdown_text(close_up(" ".join(word for _, _, word in turn))))
    return _lines(["\n\n".join(blocks)])


class Format(NamedTuple):
    write: Callable[[Transcript], str]
    suffix: str
    media_type: str = "text/plain"
    needs_times: bool = True


FORMATS = {
    "table": Format(table, ".chapters.txt", needs_times=False),
    "vtt": Format(webvtt, ".chapters.vtt", "text/vtt"),
    "youtube": Format(youtube, ".youtube.txt"),
    "podcast": Format(podcast, ".chapters.json", "application/json+chapters"),
    "ffmetadata": Format(ffmetadata, ".ffmetadata"),
    "hls": Format(hls, ".dateranges.m3u8"),
    "markdown": Format(markdown, ".chapters.md", "text/markdown", needs_times=False),
}


def _timed(transcript: Transcript) -> list[_Chapter]:
    """Chapters that follow each other with no hole, each at least a millisecond long."""
    segments, origin = transcript.segments, transcript.origin
    if segments[-1].end is None:
        raise BadOptions(
            "this transcript has no times, so its chapters can be a table, Markdown or events only"
        )
    # Untimed speech belongs to the first chapter, and the time that a break skips to the chapter before it.
    timed = [segment for segment in segments if segment.end is not None]
    ends = [*(segment.start for segment in timed[1:]), timed[-1].end]
    chapters: list[_Chapter] = []
    for segment, end in zip(timed, ends, strict=True):
        start = chapters[-1].end if chapters else round(((segment.start or origin) - origin) * 1000)
        chapters.append(
            _Chapter(start, max(start + 1, round(((end or 0) - origin) * 1000)), title_of(segment))
        )
    return chapters


def _date(moment: datetime) -> str:
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")


def _markdown_text(text: str) -> str:
    return _LIST_NUMBER.sub(r"\g<0>\\", _MARKDOWN.sub(r"\\\g<0>", one_line(text)))


def _lines(lines: Sequence[str]) -> str:
    return "\n".join(lines) + "\n"
