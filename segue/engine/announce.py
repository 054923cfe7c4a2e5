"""Turns a stream's rated gaps into its output events."""

from collections.abc import Callable, Mapping, Sequence
from datetime import datetime, timedelta
from enum import IntEnum
from typing import Any

import msgspec
import numpy as np
from msgspec.structs import astuple, replace
from xxhash import xxh3_128_hexdigest

from segue.engine.annotate.agenda import Agenda
from segue.engine.annotate.base import Annotator, Context, Draft, Passage
from segue.engine.annotate.matcher import Matcher
from segue.engine.decide import Cut, Gaps, cuts
from segue.engine.memory import Memory, OpenSegment
from segue.engine.options import Options
from segue.engine.scorer import Head, Ratings, Tuning, Vectors
from segue.engine.transcript.schedule import Due
from segue.engine.transcript.units import Unit
from segue.schemas import Boundary, Hint, OutputEvent, Score, Segment
from segue.schemas.inputs import Granularity, Profile


class Stage(IntEnum):
    """The order of one gap's outputs."""

    SCORE = 0
    CUT = 1
    ADDED = 2


Keyed = tuple[int, int, OutputEvent]
"""An output, after the turn of the event that forced it, and its rank among that event's outputs."""

# A story shows itself more slowly than the cue that opens a topic in talk, so its hint needs less confidence.
NEWS_HINT_SHARE = 0.75
SURE_MOVE = 0.99
FIRST, LAST = -1, 1 << 62


def event_ids(stream: str, session: str, options: Options) -> Callable[..., str]:
    """Ids that a replay repeats, and that different outputs never share."""
    settings = [float(value) if type(value) is int else value for value in astuple(options)]
    prefix = xxh3_128_hexdigest(ascii((stream, session, settings)).encode())
    return lambda *content: xxh3_128_hexdigest(ascii((prefix, *content)).encode())


class Announcer:
    """Has one stream's cuts decided and its segments annotated."""

    __slots__ = ("annotators", "context", "memory", "outputs", "scores")

    def __init__(
        self,
        memory: Memory,
        annotators: Mapping[str, Annotator],
        context: Context,
        outputs: list[Keyed],
        scores: bool,
    ) -> None:
        self.memory = memory
        self.annotators = annotators
        self.context = context
        self.outputs = outputs
        self.scores = scores

    def announce(self, due: Sequence[Due], ratings: Ratings) -> None:
        """Send the outputs of the gaps that have just fallen due."""
        first = self.memory.transcript.next_gap - len(due)
        if self.context.matcher is None:
            self._announce(due, first, ratings)
            return
        # Under an agenda, a gap's rating depends on the cuts before it.
        for row in range(len(due)):
            self._announce(due[row : row + 1], first + row, ratings.gap(row))

    def _announce(self, due: Sequence[Due], first: int, ratings: Ratings) -> None:
        memory, options = self.memory, self.context.options
        units = memory.transcript.assembler.units
        vectors = ratings.vectors[0] if ratings.vectors else None
        gaps = self._gaps(due, first, ratings, options.granularity)
        if self.scores:
            self._send_scores(due, units[first : first + len(due)], ratings.head(options.granularity))
        if self.context.matcher is not None:
            gaps = self._steered(gaps, self.context.matcher)
        found, memory.course = cuts(gaps, memory.course, options)
        fine: list[Cut] = []
        if ratings.sub_topic is not None and options.granularity != "fine":
            sub_gaps = self._gaps(due, first, ratings, "fine")
            fine, memory.sub_course = cuts(sub_gaps, memory.sub_course, _SUB_TOPICS)

        def passage(start: int, end: int) -> Passage:
            return Passage(units[start:end], _rows(vectors, start - first, end - first))

        def add(start: int, end: int) -> None:
            sections = [
                units[cut.gap : due[cut.gap - first].horizon] for cut in fine if start <= cut.gap < end
            ]
            self._add(passage(start, end)._replace(sections=sections), due[start - first : end - first])

        added, profiles = first, self._profiles(ratings)
        opening = [] if memory.segment or memory.before_break else [Cut(first, "topic", 1.0)]
        for cut in opening + found:
            add(added, cut.gap)
            added, forcing = cut.gap, due[cut.gap - first]
            memory.profile = profiles[cut.gap - first]
            self._cut(cut, forcing, passage(cut.gap, forcing.horizon))
        add(added, first + len(due))
        memory.profile = profiles[-1]

    def hint(self, peeks: Sequence[Due], ratings: Ratings) -> None:
        """Send the hints among gaps that were rated early."""
        memory, options, transcript = self.memory, self.context.options, self.memory.transcript
        first = transcript.next_peek - len(peeks)
        gaps = self._gaps(peeks, first, ratings, options.granularity)
        if options.profile == "news":
            eager = gaps.tunings[0]._replace(threshold=gaps.tunings[0].threshold * NEWS_HINT_SHARE)
            gaps = gaps._replace(tunings=[eager] * len(peeks))
        found, memory.hint_course = cuts(gaps, memory.hint_course, replace(options, longest=None))
        for cut in found:
            unit, peek = gaps.units[cut.gap], peeks[cut.gap - first]
            if cut.reason == "topic":
                time, confidence = _shown(unit.time, unit.timed), round(cut.confidence, 3)
                identity = self.context.event_id("hint", time, unit.offset, confidence)
                decided = _shown(max(peek.decided_at, unit.time), unit.timed), peek.decided_offset
                hint = Hint(
                    identity, transcript.stream, transcript.session, time, unit.offset, confidence, *decided
                )
                self.outputs.append((peek.turn, _rank(unit, Stage.SCORE), hint))

    def close_at_break(self, title: str | None, turn: int) -> None:
        memory = self.memory
        memory.cue = title or memory.cue
        if memory.segment is not None:
            rank = 3 * memory.transcript.assembler.offset - 1
            memory.before_break = self._close(*self._reached(), turn, rank, last=False)

    def close_at_end(self, turn: int) -> None:
        memory = self.memory
        if memory.segment is not None:
            self._close(*self._reached(), turn, LAST, last=True)
        elif (closed := memory.before_break) is not None:
            # Nobody knew at the break that it would be the last.
            end_offset = memory.transcript.assembler.offset
            identity = self.context.event_id(closed.id, end_offset)
            self.outputs.append((turn, LAST, replace(closed, id=identity, last=True, end_offset=end_offset)))

    def _steered(self, gap: Gaps, matcher: Matcher) -> Gaps:
        agenda = self.annotators[Agenda.slot]
        assert isinstance(agenda, Agenda)
        view = gap.units[gap.first : gap.horizons[0]]
        (tuning,) = gap.tunings
        head = agenda.steer(view, gap.head, tuning, matcher)
        # An item may be dealt with faster than a topic usually is.
        if head.confidence[0] > SURE_MOVE:
            tuning = tuning._replace(shortest=tuning.shortest / 2)
        return gap._replace(head=head, tunings=[tuning])

    def _profiles(self, ratings: Ratings) -> Sequence[Profile]:
        """Each gap's."""
        given = self.context.options.profile
        return (
            ratings.profiles
            if given == "auto" and ratings.profiles
            else [given] * len(ratings.topic.confidence)
        )

    def _gaps(self, due: Sequence[Due], first: int, ratings: Ratings, granularity: Granularity) -> Gaps:
        head, tuning = ratings.head(granularity), self.context.scorer.tuning
        if ruled_out := [row for row, gap in enumerate(due) if gap.ruled_out]:
            head = Head(head.confidence.copy(), head.ahead)
            head.confidence[ruled_out] = -np.inf
        profiles = self._profiles(ratings)
        tunings: dict[Profile, Tuning] = {profile: tuning(profile, granularity) for profile in set(profiles)}
        units = self.memory.transcript.assembler.units
        return Gaps(
            units, first, [gap.horizon for gap in due], head, [tunings[profile] for profile in profiles]
        )

    def _send_scores(self, due: Sequence[Due], units: Sequence[Unit], head: Head) -> None:
        stream, session = self.context.stream, self.context.session
        for gap, unit, confidence in zip(due, units, head.confidence.tolist(), strict=False):
            if unit.offset:
                score = Score(
                    stream, session, _shown(unit.time, unit.timed), unit.offset, round(confidence, 4)
                )
                self.outputs.append((gap.turn, _rank(unit, Stage.SCORE), score))

    def _add(self, passage: Passage, due: Sequence[Due]) -> None:
        segment = self.memory.segment
        if segment is None or not passage.units:
            return
        segment.spoken = max(segment.spoken, *(unit.end for unit in passage.units))
        for annotator in self.annotators.values():
            for place, output in annotator.add(passage, self.context):
                self.outputs.append((due[place].turn, _rank(passage.units[place], Stage.ADDED), output))

    def _cut(self, cut: Cut, due: Due, ahead: Passage) -> None:
        memory, unit = self.memory, ahead.units[0]
        closed = memory.before_break
        began = max(unit.time, (closed and closed.end) or 0.0)
        time, rank = _shown(began, unit.timed), _rank(unit, Stage.CUT)
        if memory.segment is not None:
            closed = self._close(time, unit.offset, due.turn, rank, last=False)
        index, offset = (0, 0) if closed is None else (closed.index + 1, closed.end_offset or 0)
        memory.segment = OpenSegment(index, began, unit.timed, offset, memory.cue)
        memory.before_break = memory.cue = None
        draft = self._draft(memory.segment)
        for annotator in self.annotators.values():
            annotator.open(draft, ahead, self.context)
        opened = self._segment(draft, None, None)
        if index:
            boundary = Boundary(
                id=self.context.event_id("boundary", opened.id, cut.reason),
                stream=opened.stream,
                session=opened.session,
                index=index,
                time=time,
                offset=offset,
                decided_at=_shown(max(due.decided_at, began), unit.timed),
                decided_offset=due.decided_offset,
                confidence=round(max(cut.confidence, 0.0), 3),
                reason=cut.reason,
                title=opened.title,
                keywords=opened.keywords,
                wall_time=opened.wall_start,
                metadata=opened.metadata,
            )
            self.outputs.append((due.turn, rank, boundary))
        self.outputs += [(due.turn, rank, output) for output in (opened, *draft.extras)]

    def _reached(self) -> tuple[float | None, int]:
        transcript, segment = self.memory.transcript, self.memory.segment
        time = max(transcript.clock.spoken, segment.time if segment else 0.0)
        return _shown(time, transcript.clock.timed), transcript.assembler.offset

    def _close(self, end: float | None, end_offset: int, turn: int, rank: int, last: bool) -> Segment:
        segment, self.memory.segment = self.memory.segment, None
        assert segment is not None
        draft = self._draft(segment)
        draft.end, draft.last = end, last
        for annotator in self.annotators.values():
            annotator.close(draft, self.context)
        speech_end = None if end is None else min(end, round(max(segment.spoken, segment.time), 3))
        closed = self._segment(draft, end_offset, speech_end)
        self.outputs += [(turn, rank, output) for output in (closed, *draft.extras)]
        return closed

    def _draft(self, segment: OpenSegment) -> Draft:
        start = _shown(segment.time, segment.timed)
        return Draft(segment.index, start, segment.offset, self.memory.profile, segment.cue)

    def _segment(self, draft: Draft, end_offset: int | None, speech_end: float | None) -> Segment:
        context = self.context
        content: dict[str, Any] = {
            "index": draft.index,
            "status": "open" if end_offset is None else "closed",
            "last": draft.last,
            "start": draft.start,
            "end": draft.end,
            "offset": draft.offset,
            "end_offset": end_offset,
            "title": draft.title,
            "keywords": draft.keywords,
            "wall_start": self._wall_time(draft.start),
            "wall_end": self._wall_time(draft.end),
            "metadata": context.start.metadata if context.start else None,
            "kind": draft.kind,
            "speech_end": speech_end,
            "returns_to": draft.returns_to,
            "agenda_item": draft.agenda_item,
            "sections": draft.sections,
        }
        identity = context.event_id("segment", msgspec.json.encode(content))
        return Segment(identity, context.stream, context.session, **content)

    def _wall_time(self, time: float | None) -> datetime | None:
        start = self.context.start
        if time is None or start is None or start.started_at is None:
            return None
        try:
            return start.started_at + timedelta(seconds=time)
        except OverflowError:
            return None


_SUB_TOPICS = Options(granularity="fine")


def _rank(unit: Unit, stage: Stage) -> int:
    return 3 * unit.offset + stage


def _rows(vectors: Vectors | None, first: int, end: int) -> Vectors | None:
    return None if vectors is None else vectors[first:end]


def _shown(time: float, timed: bool) -> float | None:
    return round(time, 3) if timed else None
