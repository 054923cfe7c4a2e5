"""Decide: which rated gaps become boundaries."""

from collections.abc import Sequence
from typing import Literal

from segue.engine.options import Options
from segue.engine.scorer import Floats, Tuning
from segue.engine.session import OpenSegment
from segue.engine.transcript.units import Unit

Reason = Literal["topic", "break", "longest"]


def decide(
    view: Sequence[Unit],
    confidence: float,
    ahead: Floats,
    segment: OpenSegment,
    tuning: Tuning,
    options: Options,
) -> Reason | None:
    """Why the gap before `view[0]` is a boundary, or None if it is not. `view` ends at the gap's horizon."""
    unit = view[0]
    if unit.forced:
        return "break"
    if unit.late:
        return None
    age = unit.time - segment.time
    longest = options.longest
    # Unless the user says otherwise, a greeting may be as short as it likes.
    usual = tuning.shortest if segment.index else 0.0
    shortest = usual if options.shortest is None else options.shortest
    if longest is not None:
        shortest = min(shortest, longest / 2 if options.shortest is None else longest)
    if age < shortest and not (longest is not None and age >= longest):
        return None
    threshold = tuning.threshold if options.threshold is None else options.threshold
    if confidence >= threshold and _is_best(view, ahead, unit.time + tuning.reach, unit.time + shortest):
        return "topic"
    if longest is not None and age >= longest / 2:
        limit = segment.time + longest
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
