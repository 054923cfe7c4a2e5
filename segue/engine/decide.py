"""Decide: which rated gaps become boundaries. The engine and the tuning of a model both call `cuts`."""

import math
from collections.abc import Sequence
from typing import Literal, NamedTuple

from msgspec import Struct

from segue.engine.options import Options
from segue.engine.scorer import Floats, Head, Tuning
from segue.engine.sign_off import opens_on_sign_off
from segue.engine.transcript.units import Unit

Reason = Literal["topic", "break", "longest"]

# Shows differ in how plainly they mark a change, so a stream's threshold leans: it rises by a step at each
# boundary, and falls by one in each usual chapter's time. The steps are in logits.
LEAN_STEP = 0.12
# A show that marks one change plainly marks the next so too: a sure boundary adds this share of its logit.
SURE_SHARE = 0.3
PACED_STEP = 0.45
PACED_LEAN = (-2.5, 6.0)
# Long chapters pull the mean length above the usual one.
MEAN_OVER_USUAL = 1.4


class Course(Struct, frozen=True, gc=False, omit_defaults=True):
    """What the decider carries from one gap to the next. It is stored, so a new field needs a default."""

    index: int = 0
    """The number of the open chapter."""
    time: float = 0.0
    """When that chapter began."""
    lean: float = 0.0
    """How far the threshold had moved by then."""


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


class _Bar:
    """The confidence that a boundary needs."""

    def __init__(self, tuning: Tuning, options: Options) -> None:
        self.tuning = tuning
        self._threshold = tuning.threshold if options.threshold is None else options.threshold
        self._start, self._step, self._seconds, self._limits = 0.0, 0.0, 1.0, (0.0, 0.0)
        self._sure_share = SURE_SHARE if options.pace is None else 0.0
        if options.pace is not None:
            self._step, self._seconds, self._limits = PACED_STEP, options.pace * MEAN_OVER_USUAL, PACED_LEAN
            if options.threshold is None and tuning.usual:
                self._start = 0.7 * math.log(self._seconds / tuning.usual)
        elif options.threshold is None and tuning.usual:
            self._step, self._seconds, self._limits = LEAN_STEP, tuning.usual, (-tuning.give, tuning.firm)
        self.lowest = self._leaning(self._limits[0])

    def height(self, course: Course, time: float) -> float:
        return self._leaning(self._lean(course, time))

    def after_cut(self, course: Course, time: float, confidence: float) -> Course:
        sureness = math.log(confidence / (1.001 - confidence)) if confidence > 0.5 else 0.0
        lean = min(self._lean(course, time) + self._step + self._sure_share * sureness, self._limits[1])
        return Course(course.index + 1, time, lean - self._start)

    def _lean(self, course: Course, time: float) -> float:
        lean = self._start + course.lean - self._step * (time - course.time) / self._seconds
        return min(max(lean, self._limits[0]), self._limits[1])

    def _leaning(self, lean: float) -> float:
        odds = self._threshold * math.exp(lean)
        return odds / (odds + 1 - self._threshold) if lean else self._threshold


def cuts(gaps: Gaps, course: Course, options: Options) -> tuple[list[Cut], Course]:
    """The boundaries among some gaps, and the course after them. How gaps are batched makes no difference."""
    units, found, bar = gaps.units, [], None
    for row, (confidence, tuning) in enumerate(zip(gaps.head.confidence.tolist(), gaps.tunings, strict=True)):
        gap = gaps.first + row
        unit = units[gap]
        if bar is None or tuning != bar.tuning:
            bar = _Bar(tuning, options)
        passes = confidence >= bar.lowest and confidence >= bar.height(course, unit.time)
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
            course = bar.after_cut(course, unit.time, confidence if reason == "topic" else 0.0)
    return found, course


def _reason(
    view: Sequence[Unit], passes: bool, ahead: Floats, course: Course, tuning: Tuning, options: Options
) -> Reason | None:
    """Why the gap before `view[0]` is a boundary, or None if it is not. `view` ends at the gap's horizon."""
    unit = view[0]
    age = unit.time - course.time
    longest = options.longest
    least, reach = tuning.shortest, tuning.reach
    if options.pace is not None:
        least, reach = min(max(least, options.pace / 10), options.pace / 3), min(reach, options.pace / 3)
    # Unless the user says otherwise, a greeting may be as short as it likes.
    shortest = (least if course.index else 0.0) if options.shortest is None else options.shortest
    if longest is not None:
        shortest = min(shortest, longest / 2 if options.shortest is None else longest)
    if age < shortest and not (longest is not None and age >= longest):
        return None
    if (
        passes
        and _is_best(view, ahead, unit.time + reach, unit.time + shortest)
        and not opens_on_sign_off(view)
    ):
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
