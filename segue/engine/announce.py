"""Turns a stream's rated gaps into its output events."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Any, Literal

from xxhash import xxh3_128_hexdigest

from segue.engine.annotate.titles import Description
from segue.engine.annotate.titles.model import TitleModel
from segue.engine.decide import Reason, decide
from segue.engine.scorer import Ratings
from segue.engine.session import Due, Memory, OpenSegment, Session
from segue.engine.transcript.units import Unit
from segue.schemas import Boundary, Notice, OutputEvent, Score, Segment


def announce(
    session: Session, ratings: Ratings, first_row: int, titles: TitleModel, scores: bool
) -> Iterator[tuple[int, OutputEvent]]:
    """Yield the outputs of a session's due gaps, each with the turn of the event that forced it."""
    memory, options, scorer = session.memory, session.options, session.scorer
    units, language = memory.assembler.units, options.base_language
    noted = first_gap = memory.next_gap - len(session.due)
    confidences = ratings.confidence[first_row : first_row + len(session.due)].tolist()
    profile = options.profile
    guesses = ratings.profiles if profile == "auto" else None
    tuning = scorer.tuning(profile, options.granularity)

    for gap, (due, confidence) in enumerate(zip(session.due, confidences, strict=True), first_gap):
        unit, segment = units[gap], memory.segment
        if unit.offset >= memory.language.next_offset and (
            message := memory.language.mismatch(unit, language, scorer.languages)
        ):
            yield due.turn, Notice(memory.stream, memory.session, "language", message)
        if segment is None:
            memory.segment = OpenSegment(0, unit.time, unit.timed, 0)
            yield (
                due.turn,
                _segment(
                    memory, memory.segment, memory.notes.open(units[gap : due.horizon], language, titles)
                ),
            )
            continue
        if scores:
            time = _shown(unit.time, unit.timed)
            yield due.turn, Score(memory.stream, memory.session, time, unit.offset, round(confidence, 4))
        row = first_row + gap - first_gap
        if guesses is not None and guesses[row] != profile:
            profile = guesses[row]
            tuning = scorer.tuning(profile, options.granularity)
        if due.looped and options.longest is None and not unit.forced:
            continue
        threshold = tuning.threshold if options.threshold is None else options.threshold
        if confidence < threshold and options.longest is None and not unit.forced:
            continue
        view = units[gap : due.horizon]
        reason = decide(view, 0.0 if due.looped else confidence, ratings.ahead[row], segment, tuning, options)
        if reason is None:
            continue
        memory.notes.add(units[noted:gap], language, titles)
        noted = gap
        end = (_shown(unit.time, unit.timed), unit.offset)
        yield due.turn, _segment(memory, segment, memory.notes.close(language, titles), end)
        memory.segment = OpenSegment(segment.index + 1, unit.time, unit.timed, unit.offset)
        description = memory.notes.open(view, language, titles)
        yield due.turn, _boundary(memory, segment.index + 1, unit, due, confidence, reason, description)
        yield due.turn, _segment(memory, memory.segment, description)

    if noted < memory.next_gap:
        memory.notes.add(units[noted : memory.next_gap], language, titles)
    if session.ended_turn is not None and memory.segment is not None:
        clock = memory.assembler.clock
        end = (_shown(max(clock.spoken, memory.segment.time), clock.timed), memory.assembler.offset)
        yield (
            session.ended_turn,
            _segment(memory, memory.segment, memory.notes.close(language, titles), end, last=True),
        )


def _boundary(
    memory: Memory,
    index: int,
    unit: Unit,
    due: Due,
    confidence: float,
    reason: Reason,
    description: Description,
) -> Boundary:
    time = _shown(unit.time, unit.timed)
    return Boundary(
        id=_event_id(memory, "boundary", "", index),
        stream=memory.stream,
        session=memory.session,
        index=index,
        time=time,
        offset=unit.offset,
        decided_at=_shown(max(due.decided_at, unit.time), unit.timed),
        decided_offset=due.decided_offset,
        confidence=1.0 if reason == "break" else round(confidence, 3),
        reason=reason,
        title=description.title,
        keywords=description.keywords,
        wall_time=_wall_time(memory, time),
        metadata=_metadata(memory),
    )


def _segment(
    memory: Memory,
    segment: OpenSegment,
    description: Description,
    closes_at: tuple[float | None, int] | None = None,
    last: bool = False,
) -> Segment:
    status: Literal["open", "closed"] = "open" if closes_at is None else "closed"
    start = _shown(segment.time, segment.timed)
    end, end_offset = closes_at or (None, None)
    return Segment(
        id=_event_id(memory, "segment", status, segment.index),
        stream=memory.stream,
        session=memory.session,
        index=segment.index,
        status=status,
        last=last,
        start=start,
        end=end,
        offset=segment.offset,
        end_offset=end_offset,
        title=description.title,
        keywords=description.keywords,
        wall_start=_wall_time(memory, start),
        wall_end=_wall_time(memory, end),
        metadata=_metadata(memory),
    )


def _shown(time: float, timed: bool) -> float | None:
    return round(time, 3) if timed else None


def _event_id(memory: Memory, kind: str, status: str, index: int) -> str:
    return xxh3_128_hexdigest(repr((memory.stream, memory.session, kind, status, index)).encode())


def _wall_time(memory: Memory, time: float | None) -> datetime | None:
    if time is None or memory.start is None or memory.start.started_at is None:
        return None
    try:
        return memory.start.started_at + timedelta(seconds=time)
    except OverflowError:
        return None


def _metadata(memory: Memory) -> dict[str, Any] | None:
    return memory.start.metadata if memory.start else None
