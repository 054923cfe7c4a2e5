"""Describe: a title and keywords for each segment. `docs/titles.md` explains the method."""

import math
from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

from msgspec import Struct, field

from segue.engine.annotate.titles.digest import Digest, Evidence
from segue.engine.annotate.titles.model import TitleModel
from segue.engine.annotate.titles.phrases import best_phrases, list_phrases, with_negations
from segue.engine.annotate.titles.wording import Writer
from segue.engine.transcript.units import Unit

EARLIER_TERMS = 12
WEIGHED_TERMS = 20


class Description(NamedTuple):
    title: str
    keywords: list[str]
    terms: dict[str, float]
    """The best terms, each with how much it says of the segment."""


class Notes(Struct, array_like=True, gc=False):
    """What one stream remembers of its open segment. Bounded, and the same however units are batched."""

    digest: Digest = field(default_factory=Digest)
    index: int = 0
    first_title: str = ""
    earlier_titles: list[str] = field(default_factory=list)
    """The previous segment's first and closed titles, in lower case."""
    earlier_terms: list[str] = field(default_factory=list)

    def open(self, lookahead: Sequence[Unit], language: str | None, model: TitleModel) -> Description:
        """Describe a segment from its first units. They come again through `add`."""
        digest = Digest(self.digest.language)
        digest.add(lookahead, language, model)
        description = self._describe(digest.evidence(language, model, whole=False), model)
        self.first_title = description.title.lower()
        return description

    def add(self, units: Sequence[Unit], language: str | None, model: TitleModel) -> None:
        """Take in the next units of the open segment."""
        self.digest.add(units, language, model)

    def close(self, language: str | None, model: TitleModel) -> Description:
        """Describe the open segment from all that was added, and start afresh."""
        evidence = self.digest.evidence(language, model, whole=True)
        description = self._describe(evidence, model)
        self.digest = Digest(self.digest.language)
        self.index += 1
        self.earlier_titles = [self.first_title, description.title.lower()]
        self.earlier_terms = list(islice(evidence.counts, EARLIER_TERMS))
        return description

    def _describe(self, evidence: Evidence, model: TitleModel) -> Description:
        phrases = list_phrases(evidence, frozenset(self.earlier_terms))
        writer = Writer(evidence, phrases)
        # A first title can borrow from the next segment, which has the better claim once it has closed.
        taken = self.earlier_titles[1:] if evidence.whole else self.earlier_titles
        best = ""
        for span in best_phrases(phrases, evidence, model.network):
            whole = with_negations(span, phrases.words, evidence.lexicon)
            title = writer.title(whole)
            # A phrase that had to reach back for its negation seldom reads well.
            if whole.start == span.start and title.lower() not in taken and not writer.repeats_itself(title):
                if evidence.whole and self.first_title not in taken:
                    title = writer.better(title, self.first_title)
                return Description(title, writer.keywords(), _terms(evidence))
            best = best or title
        title = best or writer.plain_title() or f"Chapter {self.index + 1}"
        if title.lower() in taken:
            title = f"{title} ({self.index + 1})"
        return Description(title, writer.keywords(), _terms(evidence))


def _terms(evidence: Evidence) -> dict[str, float]:
    lexicon, counts = evidence.lexicon, islice(evidence.counts.items(), WEIGHED_TERMS)
    return {term: float(lexicon.weights[lexicon[term]]) * (1 + math.log(count)) for term, count in counts}


def describe_text(text: str, language: str, model: TitleModel) -> Description:
    """Describe a passage that has no neighbours."""
    return Notes(Digest(language, text)).close(language, model)
