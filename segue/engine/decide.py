"""Decide: which rated gaps become boundaries. The engine and the tuning of a model both call `cuts`."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from msgspec import Struct

from segue.engine.options import Options
from segue.engine.scorer import Floats, Head, Tuning
from segue.engine.transcript.units import Unit

Reason = Literal["topic", "break", "longest"]


class Course(Struct, frozen=True, gc=False, omit_defaults=True):
    """What the decider carries from one gap to the next. It is stored, so a new field needs a default."""

    index: int = 0
    """The number of the open chapter."""
    time: float = 0.0
    """When that chapter began."""


class Gaps(NamedTuple):
    """Consecutive gaps of one stream. The first is the one before `units[first]`."""

    units: Sequence[Unit]
    first: int
    horizons: Sequence[int]
    head: Head
    tunings: Sequence[Tuning]


class Cut(NamedTuple):
    gap: int
    """The place in `units` of the new chapter's first unit."""
    reason: Reason
    confidence: float


def cuts(gaps: Gaps, course: Course, options: Options) -> tuple[list[Cut], Course]:
    """The boundaries among some gaps, and the course after them. How gaps are batched makes no difference."""
    units, found = gaps.units, []
    for row, (confidence, tuning) in enumerate(zip(gaps.head.confidence.tolist(), gaps.tunings, strict=True)):
        gap = gaps.first + row
        unit = units[gap]
        passes = confidence >= (tuning.threshold if options.threshold is None else options.threshold)
        reason: Reason | None = None
        if not unit.offset:
            course = Course(0, unit.time)
        elif unit.forced:
            reason, confidence = "break", 1.0
        elif not unit.late and (passes or options.longest is not None):
            view = units[gap : gaps.horizons[row]]
            reason = _reason(view, passes, gaps.head.ahead[row], course, tuning, options)
        if reason is not None:
            found.append(Cut(gap, reason, confidence))
            course = Course(course.index + 1, unit.time)
    return found, course


def _reason(
    view: Sequence[Unit], passes: bool, ahead: Floats, course: Course, tuning: Tuning, options: Options
) -> Reason | None:
    """Why the gap before `view[0]` is a boundary, or None if it is not. `view` ends at the gap's horizon."""
    unit = view[0]
    age = unit.time - course.time
    longest = options.longest
    # Unless the user says otherwise, a greeting may be as short as it likes.
    usual = tuning.shortest if course.index else 0.0
    shortest = usual if options.shortest is None else options.shortest
    if longest is not None:
        shortest = min(shortest, longest / 2 if options.shortest is None else longest)
    if age < shortest and not (longest is not None and age >= longest):
        return None
    if passes and _is_best(view, ahead, unit.time + tuning.reach, unit.time + shortest):
        return "topic"
    if longest is not None and age >= longest / 2:
        limit = course.time + longest
        # Once the limit may lie just past the view, cut at the best gap that is still inside it.
        limit_in_view = view[-1].until + (view[-1].until - unit.time) / 2 >= limit or len(view) == 1
        if age >= longest or (
            limit_in_view and age >= 0.75 * longest and _is_best(view, ahead, limit, limit)
        ):
            return "longest"
    return None


def _is_best(view: Sequence[Unit], ahead: Floats, rivals_until: float, breaks_until: float) -> bool:
    for later, unit in enumerate(view[1:], 1):
        if unit.time > max(rivals_until, breaks_until):
            break
        if unit.forced:
            return False
        if unit.time <= rivals_until and not unit.late and later < len(ahead) and ahead[later] > ahead[0]:
            return False
    return True
