"""Titles against the corpora's own, on labelled segments, beside the first words and YAKE."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import pairwise
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

from msgspec import Struct

from segue.corpora.articles import HELD_OUT_EVERY, sentences
from segue.corpora.documents import Document, Line, read_records
from segue.engine import Options
from segue.engine.annotate.titles import Notes
from segue.engine.options import DEFAULT_DELAYS
from segue.engine.scribe import units_of
from segue.engine.transcript.units import Unit
from segue.models.title_model import shipped_titles
from segue.schemas.errors import needs_extra

FIRST_WORDS = 8
LOOKAHEAD_UNITS = 32
STEM_LETTERS = 5

_WORD = re.compile(r"[^\W_]+")


class Topic(NamedTuple):
    """A labelled segment, as the engine would hand it to `Notes`."""

    title: str | None
    lookahead: Sequence[Unit]
    units: Sequence[Unit]


class _Article(Struct):
    text: str
    title: str | None = None


def headlined_articles(path: Path, language: str, held_out: bool | None = None) -> list[Document]:
    """Each article as a document of one topic: the held-out tenth, the rest, or all."""
    return [
        Document(
            f"article-{number}",
            [Line(sentence, title=article.title) for sentence in sentences(article.text)],
            "news",
            language,
        )
        for number, article in enumerate(read_records(path, _Article))
        if held_out in (None, number % HELD_OUT_EVERY == 0)
    ]


def topics(document: Document, sub_topics: bool = False) -> Iterator[Topic]:
    """A title in brackets marks a break or a sign-off, and counts as none."""
    delay = DEFAULT_DELAYS[document.profile]
    units, offsets = units_of(document.events(), Options(profile=document.profile)), document.offsets()
    firsts = [bisect_left(units, offset, key=lambda unit: unit.offset) for offset in offsets]
    for start, end in pairwise([0, *document.boundaries(sub_topics), len(document.lines)]):
        if own := units[firsts[start] : firsts[end]]:
            ahead = units[firsts[start] + 1 : firsts[start] + LOOKAHEAD_UNITS]
            lookahead = [own[0], *(unit for unit in ahead if unit.until <= own[0].time + delay)]
            title = document.lines[start].title
            yield Topic(title if title and not title.startswith("(") else None, lookahead, own)


def stem(word: str) -> str:
    return word.rstrip("s")[:STEM_LETTERS]


def overlap(title: str, reference: str, language: str) -> float:
    """F1 over the two titles' stems. The stop words are YAKE's, so that Segue's own lists have no say."""
    found, wanted = (
        {stem(word) for word in _WORD.findall(text.lower()) if word not in _yake(language).stopword_set}
        - {""}
        for text in (title, reference)
    )
    return 2 * len(found & wanted) / (len(found) + len(wanted)) if found else 0.0


def segue_titles(found: Sequence[Topic], language: str | None) -> Iterator[tuple[str, str]]:
    """The first and closed titles of one document's topics."""
    notes = Notes()
    for topic in found:
        first = notes.open(topic.lookahead, language, shipped_titles())
        notes.add(topic.units, language, shipped_titles())
        yield first.title, notes.close(language, shipped_titles()).title


def _first_words(found: Sequence[Topic], language: str | None) -> Iterator[tuple[str, str]]:
    for topic in found:
        title = " ".join(_text(topic.lookahead).split()[:FIRST_WORDS])
        yield title, title


def _yake_titles(found: Sequence[Topic], language: str | None) -> Iterator[tuple[str, str]]:
    def title(units: Sequence[Unit]) -> str:
        phrases = _yake(language or "en").extract_keywords(_text(units))
        return ", ".join(phrase for phrase, _ in phrases)

    for topic in found:
        yield (title(topic.lookahead), title(topic.units)) if topic.title else ("", "")


METHODS: dict[str, Callable[[Sequence[Topic], str | None], Iterator[tuple[str, str]]]] = {
    "First words": _first_words,
    "YAKE": _yake_titles,
    "Segue": segue_titles,
}


def measure(documents: Sequence[Document], method: str) -> list[tuple[float, float]]:
    """The overlap of the first and of the closed title, for each topic that has a title."""
    scores = []
    for document in documents:
        found, language = list(topics(document)), document.language or "en"
        for topic, (first, closed) in zip(found, METHODS[method](found, document.language), strict=True):
            if topic.title:
                scores.append((overlap(first, topic.title, language), overlap(closed, topic.title, language)))
    return scores


def report(documents: list[Document]) -> str:
    """A Markdown table of each method's mean overlap with the labelled titles."""
    rows = ["| Titles | Segments | First title F1 | Closed title F1 |", "| --- | --- | --- | --- |"]
    for method in METHODS:
        scores = measure(documents, method)
        if not scores:
            return "These transcripts have no titles."
        first, closed = map(fmean, zip(*scores, strict=True))
        rows.append(f"| {method} | {len(scores)} | {first:.3f} | {closed:.3f} |")
    return "\n".join(rows)


def _text(units: Sequence[Unit]) -> str:
    return " ".join(unit.text for unit in units)


@cache
def _yake(language: str) -> Any:
    with needs_extra("eval"):
        from yake import KeywordExtractor
    return KeywordExtractor(lan=language, n=3, top=3)
