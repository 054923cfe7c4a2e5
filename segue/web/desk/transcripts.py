"""A stored transcript, cut at its chapters."""

from bisect import bisect_left
from collections.abc import Sequence
from operator import attrgetter

from msgspec.structs import replace

from segue.corpora.documents import Line as LabelledLine
from segue.schemas import Line, Segment
from segue.schemas.api import Chapter
from segue.schemas.lines import splice
from segue.schemas.words import close_up

LONGEST_UTTERANCE = 40
PAUSE = 1.0
_STOPS = tuple(".?!…。？！")


def split_at(lines: list[Line], offset: int) -> int:
    """The place of the first line from `offset` on, after splitting one that runs across it."""
    if lines and offset < lines[-1].offset + lines[-1].words:
        splice(lines, replace(lines[0], offset=offset, text="", words=0, replaces=0))
    return bisect_left(lines, offset, key=attrgetter("offset"))


def realigned(segments: Sequence[Segment], lines: list[Line]) -> list[Segment]:
    """Segments whose offsets count these lines, going by their times."""
    times, end = [line.start or 0.0 for line in lines], lines[-1].offset + lines[-1].words if lines else 0
    places = [bisect_left(times, segment.start or 0.0) for segment in segments]
    offsets = [*(lines[place].offset if place < len(lines) else end for place in places), end]
    return [
        replace(segment, offset=offsets[place], end_offset=offsets[place + 1], sections=[])
        for place, segment in enumerate(segments)
    ]


def labelled(lines: list[Line], chapters: Sequence[Chapter], names: dict[str, str]) -> list[LabelledLine]:
    """Utterances as `segue train` reads them. Word events are joined into sentences."""
    titles = {chapter.offset: chapter.title for chapter in chapters}
    for offset in titles:
        split_at(lines, offset)
    groups: list[list[Line]] = []
    for line in lines:
        if groups and line.offset not in titles and _continues(groups[-1], line):
            groups[-1].append(line)
        else:
            groups.append([line])
    utterances = []
    for group in groups:
        first, last = group[0], group[-1]
        times = [
            (word.text, word.start, word.end)
            for word in group
            if word.start is not None and word.end is not None
        ]
        utterances.append(
            LabelledLine(
                close_up(" ".join(line.text for line in group)),
                speaker=names.get(str(first.speaker), first.speaker),
                start=first.start,
                end=last.end and max(last.end, first.start or 0.0),
                boundary=first.offset in titles,
                sub_boundary=first.offset in titles,
                title=titles.get(first.offset),
                words=times if len(times) == len(group) > 1 else None,
            )
        )
    return utterances


def _continues(group: list[Line], line: Line) -> bool:
    last = group[-1]
    paused = line.start is not None and last.end is not None and line.start - last.end > PAUSE
    return (
        line.words == last.words == 1
        and line.speaker == last.speaker
        and not (paused or last.text.endswith(_STOPS) or len(group) >= LONGEST_UTTERANCE)
    )
