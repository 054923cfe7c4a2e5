"""Chapters of the corpora, with model-labelled titles, summaries and kinds."""

from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

from msgspec import Struct

from segue.corpora.documents import Line, read_records
from segue.schemas.outputs import Kind


class Label(Struct):
    """A chapter: those lines of a transcript, or a whole news article, which has no lines."""

    corpus: str
    document: str
    line: int | None
    end_line: int | None
    kind: Kind
    title: str
    summary: str
    excerpt: str


def labelled_transcripts(labels: Path, corpora: Path, split: str) -> Iterator[tuple[list[Line], list[Label]]]:
    """Each transcript that has labels, with them in order."""
    spoken = [label for label in read_records(labels, Label) if label.line is not None]
    spoken.sort(key=lambda label: (label.corpus, label.document, label.line))
    for (corpus, document), own in groupby(spoken, key=lambda label: (label.corpus, label.document)):
        yield list(read_records(corpora / corpus / split / f"{document}.jsonl.gz", Line)), list(own)
