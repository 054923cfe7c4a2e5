"""A finished stream's chapters, in the formats that players and sites take."""

import html
import re
from bisect import bisect_left
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from itertools import groupby, pairwise
from operator import itemgetter
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from segue.schemas.errors import BadOptions
from segue.schemas.lines import Line
from segue.schemas.outputs import Section, Segment
from segue.schemas.summaries import Summary
from segue.schemas.times import full_stamp, short_stamp
from segue.schemas.words import close_up, split_words

# No recording has so long a silence before its first word, so such times are of the day, or since 1970.
LONGEST_LEAD_IN = 3600.0
YOUTUBE_FEWEST = 3
YOUTUBE_SHORTEST = 10
YOUTUBE_BYTES = 5000
# Recognisers' times run a little tight, and a clip must not lose the ends of its words.
CLIP_LEAD = 0.15
CLIP_TAIL = 0.4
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
    summaries: Mapping[int, Summary] = {}
    """By the segment's index. Their titles stand in for the segments' own."""
    agenda: Sequence[str] = ()
    skip: Collection[str] = ()
    """The kinds of segment to leave out."""

    @property
    def shown(self) -> list[Segment]:
        return [segment for segment in self.segments if segment.kind not in self.skip]

    def title(self, segment: Segment) -> str:
        summary = self.summaries.get(segment.index)
        return (summary and one_line(summary.title)) or title_of(segment)

    @property
    def origin(self) -> float:
        return origin(next((segment.start for segment in self.segments if segment.start is not None), None))


class Chapter(NamedTuple):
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
    for number, segment in enumerate(transcript.shown, 1):
        length = _length([segment])
        rows.append((str(number), place_of(segment, transcript.origin), length, transcript.title(segment)))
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
    marks = [(0, chapter.title) for chapter in chapters[:1]]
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


def warning(form: str, text: str) -> str | None:
    """What to tell the user about chapters that were written in a format, if anything."""
    if form == "youtube" and text.count("\n") < YOUTUBE_FEWEST:
        return f"YouTube needs {YOUTUBE_FEWEST} chapters: try --granularity fine"
    return None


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
    segments = [
        replace(segment, end=end, title=transcript.title(segment))
        for segment, end in zip(transcript.segments, ends, strict=True)
        if segment.kind not in transcript.skip
    ]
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

    def turns(first: int, end: int | None) -> Iterator[str]:
        spoken = words[bisect_left(offsets, first) : None if end is None else bisect_left(offsets, end)]
        for speaker, turn in groupby(spoken, key=itemgetter(1)):
            name = transcript.names.get(str(speaker), str(speaker))
            label = "" if speaker is None else f"**{_markdown_text(name)}:** "
            yield label + _markdown_text(close_up(" ".join(word for _, _, word in turn)))

    blocks = [f"# {_markdown_text(transcript.segments[0].stream)}", *_recap(transcript)]
    for segment in transcript.shown:
        blocks.append(f"## {_markdown_text(transcript.title(segment))}{_stamp(segment, transcript)}")
        edges = [segment.offset, *(section.offset for section in segment.sections)]
        spans = pairwise([*edges, None if segment.last else segment.end_offset])
        for section, (first, end) in zip([None, *segment.sections], spans, strict=True):
            if section is not None:
                blocks.append(f"### {_markdown_text(section.title)}{_stamp(section, transcript)}")
            blocks += turns(first or 0, end)
    return _lines(["\n\n".join(blocks)])


def _recap(transcript: Transcript) -> Iterator[str]:
    """For a late joiner: each chapter's title and summary, and how the agenda stands."""
    if transcript.summaries:
        rows = []
        for segment in transcript.shown:
            summary = transcript.summaries.get(segment.index)
            gist = f": {_markdown_text(summary.summary)}" if summary and summary.summary else ""
            rows.append(
                f"- **{_markdown_text(transcript.title(segment))}**{_stamp(segment, transcript)}{gist}"
            )
            rows += (
                f"  - {_markdown_text(part.title)}{_stamp(part, transcript)}" for part in segment.sections
            )
        yield from ("**Recap**", "\n".join(rows))
    if transcript.agenda:
        rows = []
        for number, item in enumerate(transcript.agenda):
            on_it = [segment for segment in transcript.segments if segment.agenda_item == number]
            rows.append(f"- {_markdown_text(item)}: {_length(on_it) if on_it else 'not reached'}")
        yield from ("**Agenda**", "\n".join(rows))


def clips(transcript: Transcript) -> list[Chapter]:
    """From just before each chapter's first word to just after its last, and never into a neighbour's."""
    if any(segment.start is None for segment in transcript.segments):
        raise BadOptions("this transcript has no times, so a recording cannot be cut by it")
    starts = [segment.start or 0.0 for segment in transcript.segments]
    ends = [segment.speech_end or segment.end or 0.0 for segment in transcript.segments]
    found, origin = [], transcript.origin
    for place, segment in enumerate(transcript.segments):
        if segment.kind not in transcript.skip:
            start = min(starts[place], max(starts[place] - CLIP_LEAD, ends[place - 1] if place else origin))
            end = min([ends[place] + CLIP_TAIL, *starts[place + 1 : place + 2]])
            first, last = (round((time - origin) * 1000) for time in (start, end))
            found.append(Chapter(first, max(first + 1, last), transcript.title(segment)))
    return found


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


def _timed(transcript: Transcript) -> list[Chapter]:
    """Chapters with no hole between them but for those skipped, each at least a millisecond long."""
    segments, origin = transcript.segments, transcript.origin
    if segments[-1].end is None:
        raise BadOptions(
            "this transcript has no times, so its chapters can be a table, Markdown or events only"
        )
    # Untimed speech belongs to the first chapter, and the time that a break skips to the chapter before it.
    timed = [segment for segment in segments if segment.end is not None]
    ends = [*(segment.start for segment in timed[1:]), timed[-1].end]
    chapters: list[Chapter] = []
    start = round(((timed[0].start or origin) - origin) * 1000)
    for segment, time in zip(timed, ends, strict=True):
        end = max(start + 1, round(((time or 0) - origin) * 1000))
        if segment.kind not in transcript.skip:
            chapters.append(Chapter(start, end, transcript.title(segment)))
        start = end
    return chapters


def _length(segments: Sequence[Segment]) -> str:
    """In words, if the speech is untimed."""
    spans = [one.end - one.start for one in segments if one.start is not None and one.end is not None]
    if spans:
        return short_stamp(sum(spans))
    return f"{sum((one.end_offset or one.offset) - one.offset for one in segments)} words"


def _stamp(part: Segment | Section, transcript: Transcript) -> str:
    return "" if part.start is None else f" ({short_stamp(part.start - transcript.origin)})"


def _date(moment: datetime) -> str:
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")


def _markdown_text(text: str) -> str:
    return _LIST_NUMBER.sub(r"\g<0>\\", _MARKDOWN.sub(r"\\\g<0>", one_line(text)))


def _lines(lines: Sequence[str]) -> str:
    return "".join(f"{line}\n" for line in lines)
