"""The tables of `segue eval --hints`, `--agendas`, `--returns` and `--sections`."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import get_args

from msgspec.structs import replace

from segue.corpora.articles import read_articles, split_articles
from segue.corpora.documents import Document
from segue.engine import Options
from segue.engine.annotate.returns import REMEMBERED_CHAPTERS
from segue.evaluation.agendas import Variant, measure_agendas
from segue.evaluation.hints import measure_hints
from segue.evaluation.live import run_live
from segue.evaluation.metrics import Summary, summarise, tally
from segue.evaluation.report import markdown
from segue.evaluation.returns import measure_returns, read_stories
from segue.library import Engine
from segue.schemas import Segment

STORY_SENTENCES = 8
_BOUNDARIES = ["Pk", "WD", "F1", "Count ratio", "No-boundary Pk"]

Corpus = tuple[str, Sequence[Document], Options]


def hints_table(corpora: Sequence[Corpus]) -> str:
    rows = [[name, *_cells(measure_hints(documents, options))] for name, documents, options in corpora]
    return markdown(
        ["Corpus", "Boundaries hinted first", "Hints that came true", "Hints", "Boundaries"], rows
    )


def agendas_table(corpora: Sequence[Corpus]) -> str:
    rows = [
        [name, variant, *_cells([figures.right_words, *figures.boundaries])]
        for name, documents, options in corpora
        for variant in get_args(Variant)
        if (figures := measure_agendas(documents, options, variant))
    ]
    return markdown(["Corpus", "Agenda", "Words on the right item", *_BOUNDARIES], rows)


def returns_table(corpora: Sequence[Corpus], labels: Path, articles: Path | None = None) -> str:
    """With `articles`, each document is also played after a day's worth of them."""
    labelled = []
    for name, documents, _ in corpora:
        stories = read_stories(labels, name)
        stems = ((document, document.name.partition(".jsonl")[0]) for document in documents)
        labelled += [(document, stories[stem]) for document, stem in stems if stem in stories]
    runs: dict[str, list[list[str]]] = {"each alone": []}
    if articles is not None:
        held_out = [
            article[:STORY_SENTENCES] for article in split_articles(read_articles(articles))[1] if article
        ]
        runs[f"after {len(held_out[:REMEMBERED_CHAPTERS])} other stories"] = held_out[:REMEMBERED_CHAPTERS]
    rows = [
        [run, *_cells(measure_returns(labelled, corpora[0][2], earlier))] for run, earlier in runs.items()
    ]
    return markdown(["Documents", "Precision", "Recall", "Labelled returns"], rows)


def sections_table(corpora: Sequence[Corpus]) -> str:
    """Both are judged against sub-topics."""
    rows = []
    for name, documents, options in corpora:
        fine = summarise(
            [result.tally for result in run_live(documents, replace(options, granularity="fine"))]
        )
        rows += [[name, "sections", *_cells(_sections(documents, options))], [name, "fine", *_cells(fine)]]
    return markdown(["Corpus", "Run", *_BOUNDARIES], rows)


def _sections(documents: Sequence[Document], options: Options) -> Summary:
    def starts(document: Document) -> Iterator[int]:
        for output in engine.process(document.events()):
            if isinstance(output, Segment):
                yield output.offset
                yield from (section.offset for section in output.sections)

    engine = Engine(options)
    return summarise([tally(document, list(starts(document)), sub_topics=True) for document in documents])


def _cells(figures: Sequence[float]) -> list[str]:
    return [str(figure) if isinstance(figure, int) else f"{figure:.2f}" for figure in figures]
