"""What the tables share: their settings, and a Markdown table with the paper's figures beside ours."""

from collections.abc import Sequence
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

from segue.corpora.articles import read_labelled
from segue.corpora.documents import Document
from segue.evaluation.baselines import BASELINES
from segue.evaluation.metrics import Tally, interval, summarise, tally
from segue.evaluation.report import markdown


class Settings(NamedTuple):
    corpora: Path
    out: Path
    cache: Path
    split: str
    documents: int | None
    subset: int
    """The slow comparisons take every so-manyth document."""
    encoder: str
    encoders: tuple[str, ...]
    language_model: str | None
    bf16: bool
    device: str

    def read(self, name: str) -> list[Document]:
        """A corpus's documents, or none if the folder lacks it."""
        path = self.corpora / name
        return read_labelled(path, self.split)[: self.documents] if path.exists() else []

    def baseline(self, baseline: str, name: str, documents: list[Document]) -> list[Tally]:
        path = self.corpora / name
        train = read_labelled(path, "train") if path.is_file() or (path / "train").is_dir() else None
        found = BASELINES[baseline](documents, language_model=self.language_model, train=train)
        return list(map(tally, documents, found))


class Entry(NamedTuple):
    data: str
    method: str
    tallies: Sequence[Tally]
    published: str = ""


def table(title: str, published: str, entries: Sequence[Entry]) -> str:
    """Our figures have 95% bootstrap intervals. `published` names the paper's, as `Pk / WD`."""
    theirs = [f"Paper's {name}" for name in published.split(" / ") if name]
    rows = [
        [
            entry.data,
            entry.method,
            len(entry.tallies),
            *_figures(entry.tallies),
            *(entry.published.split(" / ") + [""] * len(theirs))[: len(theirs)],
        ]
        for entry in entries
    ]
    header = ["Data", "Method", "Documents", "Pk", "WD", "F1", "Count ratio", "No-boundary Pk", *theirs]
    return f"### {title}\n\n{markdown(header, rows)}\n"


def _figures(tallies: Sequence[Tally]) -> list[str]:
    summary = summarise(tallies)
    with_intervals = [
        "{:.3f} ({:.2f}–{:.2f})".format(figure(summary), *interval(tallies, figure))
        for figure in map(attrgetter, ("pk", "window_diff", "f1"))
    ]
    return [*with_intervals, f"{summary.count_ratio:.2f}", f"{summary.floor:.3f}"]
