"""How well `returns_to` finds the earlier tellings of a story, given the true boundaries."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from segue.corpora.documents import Document, read_records
from segue.engine import Options
from segue.library import Engine
from segue.schemas import Break, End, InputEvent, Segment, Utterance


class Label(Struct):
    """A chapter, and the line at which its story was last told."""

    corpus: str
    document: str
    line: int
    returns_to: int | None = None


class ReturnFigures(NamedTuple):
    precision: float
    recall: float
    returns: int


def read_stories(path: Path, corpus: str) -> dict[str, dict[int, int]]:
    """For each labelled document, the first line of the first telling of each chapter's story."""
    stories: dict[str, dict[int, int]] = {}
    for label in sorted(read_records(path, Label), key=lambda label: label.line):
        if label.corpus == corpus:
            own = stories.setdefault(label.document, {})
            own[label.line] = (
                label.line if label.returns_to is None else own.get(label.returns_to, label.returns_to)
            )
    return stories


def measure_returns(
    labelled: Sequence[tuple[Document, dict[int, int]]],
    options: Options,
    earlier: Sequence[Sequence[str]] = (),
) -> ReturnFigures:
    """A link is right if it points to any earlier chapter of the story. `earlier` ones are told first."""
    engine = Engine(replace(options, threshold=1.0, longest=None))
    for story in earlier:
        engine.process([*map(Utterance, story), Break()])
    day = engine.snapshot("") if earlier else None
    right = links = returns = 0
    for document, stories in labelled:
        if day is not None:
            engine.restore(day)
        events: list[InputEvent] = []
        for number, line in enumerate(document.lines):
            events += [Break()] * (number in stories)
            events.append(Utterance(line.text, speaker=line.speaker))
        closed = [
            output
            for output in engine.process([*events, End()])
            if isinstance(output, Segment) and output.end_offset
        ]
        offsets, zero = document.offsets(), closed[0].offset
        line_at = {offsets[line] + zero: line for line in stories}
        line_of = {segment.index: line_at[segment.offset] for segment in closed if segment.offset in line_at}
        returns += sum(line != story for line, story in stories.items())
        for segment in closed:
            if segment.returns_to is not None and segment.index in line_of:
                links += 1
                told = line_of.get(segment.returns_to)
                right += told is not None and stories[told] == stories[line_of[segment.index]]
    return ReturnFigures(right / max(1, links), right / max(1, returns), returns)
