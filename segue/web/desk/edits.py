"""A stream's chapters: what the engine found, under what users changed."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from datetime import datetime, timedelta
from math import inf
from typing import NamedTuple

from msgspec.structs import asdict, replace

from segue.schemas import Segment, Summary
from segue.schemas.api import Chapter, Choices
from segue.web.desk.record import Cut, Description, Run, Step


class Outline(NamedTuple):
    """`segments` have the engine's titles where no user gave one, and `chapters` the writer's."""

    segments: list[Segment]
    chapters: list[Chapter]
    summaries: list[Summary]
    cuts: dict[int, Cut]
    choices: Choices
    undescribed: set[int]
    """The offsets of closed segments that edits have reshaped, and that have no description yet."""
    latest_edit: str | None


def outline(run: Run, steps: Sequence[Step]) -> Outline:
    """Edits are kept by offset, so they outlast both a live stream's new boundaries and another run."""
    cuts: dict[int, Cut] = {}
    removed: set[int] = set()
    descriptions: dict[tuple[int, int | None], Description] = {}
    for step in steps:
        run = step.run or run
        removed.update(step.removed)
        for offset in step.removed:
            cuts.pop(offset, None)
        cuts |= {cut.offset: cut for cut in step.placed}
        descriptions |= {(made.offset, made.end_offset): made for made in step.descriptions}

    found = {segment.offset: segment for segment in run.segments}
    written = {summary.index: summary for summary in run.summaries}
    result = Outline([], [], [], cuts, run.choices, set(), steps[-1].type if steps else None)
    for segment in _reshaped(run.segments, cuts, removed) if cuts or removed else run.segments:
        cut = cuts.get(segment.offset)
        original = found.get(segment.offset if cut is None or cut.found_at is None else cut.found_at)
        summary = None if original is None else written.get(original.index)
        title = summary.title if summary and summary.title else segment.title
        span = (segment.offset, segment.end_offset)
        reshaped = original is None or (original.offset, original.end_offset) != span
        if reshaped:
            description = descriptions.get(span)
            grown = original is not None and _holds(segment, original)
            summary = description.summary if description is not None else summary if grown else None
            if description is None and segment.status == "closed":
                result.undescribed.add(segment.offset)
            if description is not None:
                segment = replace(segment, keywords=description.keywords)
        if cut is not None:
            title = cut.title or title
            segment = replace(segment, title=cut.title or segment.title, kind=cut.kind or segment.kind)
        result.segments.append(segment)
        chapter = Chapter(**asdict(segment), edited=reshaped or cut is not None)
        if summary is not None:
            result.summaries.append(replace(summary, index=segment.index, title=title))
            chapter = replace(chapter, summary=summary.summary, tags=summary.tags, category=summary.category)
        result.chapters.append(replace(chapter, title=title))
    return result


def _reshaped(found: list[Segment], cuts: dict[int, Cut], removed: set[int]) -> list[Segment]:
    """The segments between the boundaries that remain."""
    if not found:
        return []
    offsets = [segment.offset for segment in found]
    starting = dict(zip(offsets, found, strict=True))
    ending = dict(zip(offsets[1:], found, strict=False))
    numbered = {segment.index: segment for segment in found}
    sections = [section for segment in found for section in segment.sections]
    section_offsets = [section.offset for section in sections]
    starts = sorted({offsets[0], *(set(offsets) - removed), *(at for at in cuts if at > offsets[0])})
    segments: list[Segment] = []
    for offset, end_offset in zip(starts, [*starts[1:], None], strict=True):
        cut, around = cuts.get(offset), found[bisect_right(offsets, offset) - 1]
        like = starting.get(offset if cut is None or cut.found_at is None else cut.found_at) or replace(
            around, title="", keywords=[], kind="topic", returns_to=None
        )
        start = starting[offset].start if offset in starting else cuts[offset].time
        if end_offset is None:
            close = found[-1]
        elif end_offset in ending:
            close = ending[end_offset]
        else:
            end, speech_end = cuts[end_offset].time, cuts[end_offset].speech_before
            close = replace(
                around, status="closed", last=False, end=end, end_offset=end_offset, speech_end=speech_end
            )
        index = found[0].index + len(segments)
        earlier = None if like.returns_to is None else numbered.get(like.returns_to)
        returns_to = None if earlier is None else found[0].index + bisect_right(starts, earlier.offset) - 1
        within = slice(*(at and bisect_left(section_offsets, at) for at in (offset, end_offset)))
        segments.append(
            replace(
                like,
                id=around.id if offset in starting else f"{around.id}-{offset}",
                index=index,
                status=close.status,
                last=close.last,
                start=start,
                end=close.end,
                offset=offset,
                end_offset=close.end_offset,
                speech_end=close.speech_end,
                wall_start=_wall(around, start),
                wall_end=_wall(around, close.end),
                returns_to=returns_to if returns_to is not None and returns_to < index else None,
                sections=sections[within],
            )
        )
    return segments


def _holds(outer: Segment, inner: Segment) -> bool:
    return outer.offset <= inner.offset and (outer.end_offset or inf) >= (inner.end_offset or inf)


def _wall(segment: Segment, time: float | None) -> datetime | None:
    if segment.wall_start is None or segment.start is None or time is None:
        return None
    return segment.wall_start + timedelta(seconds=time - segment.start)
