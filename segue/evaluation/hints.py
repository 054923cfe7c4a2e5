"""How well hints foretell a run's own boundaries."""

from collections.abc import Sequence
from typing import NamedTuple

from segue.corpora.documents import Document
from segue.engine import Options
from segue.evaluation.metrics import line_positions, match, nearest_line
from segue.library import Engine
from segue.schemas import Boundary, Hint


class HintFigures(NamedTuple):
    hinted: float
    """The share of boundaries that a hint came before."""
    came_true: float
    hints: int
    boundaries: int


def measure_hints(documents: Sequence[Document], options: Options) -> HintFigures:
    """A hint and a boundary match one to one, as near as F1 asks, and only if the hint was sent first."""
    engine = Engine(options, hints=True)
    matched = hint_count = boundary_count = 0
    for document in documents:
        outputs, offsets = engine.process(document.events()), document.offsets()
        positions, tolerance = line_positions(document, offsets)
        hints, boundaries = (
            sorted(
                (positions[nearest_line(offsets, output.offset)], order)
                for order, output in enumerate(outputs)
                if isinstance(output, Hint | Boundary) and type(output) is kind
            )
            for kind in (Hint, Boundary)
        )
        pairs = match([place for place, _ in boundaries], [place for place, _ in hints], tolerance)
        matched += sum(hints[hint][1] < boundaries[boundary][1] for boundary, hint in pairs)
        hint_count, boundary_count = hint_count + len(hints), boundary_count + len(boundaries)
    return HintFigures(
        matched / max(1, boundary_count), matched / max(1, hint_count), hint_count, boundary_count
    )
