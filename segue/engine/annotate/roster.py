"""The annotators of a stream, in the order that they run."""

from collections.abc import Collection

from segue.engine.annotate.agenda import Agenda
from segue.engine.annotate.base import Annotator
from segue.engine.annotate.excerpts import Excerpts
from segue.engine.annotate.kinds import Kinds
from segue.engine.annotate.returns import Returns
from segue.engine.annotate.sections import Sections
from segue.engine.annotate.title import Titles

# Each with the optional output that it serves, or None if it always runs.
_ANNOTATORS: tuple[tuple[type[Annotator], str | None], ...] = (
    (Titles, None),
    (Kinds, None),
    (Sections, None),
    (Agenda, None),
    (Returns, None),
    (Excerpts, "excerpts"),
)


def roster(wanted: Collection[str]) -> list[type[Annotator]]:
    return [kind for kind, output in _ANNOTATORS if output is None or output in wanted]
