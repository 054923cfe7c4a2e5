"""Runs labelled transcripts through the engine's live path, and judges what comes out."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from msgspec.structs import replace

from segue.corpora.documents import Document
from segue.engine import Options
from segue.engine.scorer import Scorer
from segue.evaluation.metrics import Tally, tally
from segue.library import Engine
from segue.methods import load_scorer
from segue.schemas import Boundary, InputEvent
from segue.schemas.words import WORDS_PER_SECOND


class Result(NamedTuple):
    document: Document
    boundaries: list[Boundary]
    tally: Tally


def run_live(
    documents: Sequence[Document],
    options: Options,
    feed: Callable[[Document], list[InputEvent]] = Document.events,
    load: Callable[[Options], Scorer[Any]] = load_scorer,
) -> list[Result]:
    """Segment documents with these very options. `fine` is judged against sub-topics."""
    engine = Engine(options, load=load)
    results = []
    for document in documents:
        boundaries = [output for output in engine.process(feed(document)) if isinstance(output, Boundary)]
        offsets = [boundary.offset for boundary in boundaries]
        results.append(Result(document, boundaries, tally(document, offsets, options.granularity == "fine")))
    return results


def options_for(document: Document, options: Options) -> Options:
    """`options`, with the document's profile and language where they name none."""
    profile = document.profile if options.profile == "auto" else options.profile
    return replace(options, profile=profile, language=options.language or document.language)


def delay_seconds(boundary: Boundary) -> float:
    if boundary.time is None or boundary.decided_at is None:
        return (boundary.decided_offset - boundary.offset) / WORDS_PER_SECOND
    return boundary.decided_at - boundary.time
