"""A segment of any length in a few kilobytes: its opening, its word counts and its key passages."""

from collections import Counter
from collections.abc import Sequence
from itertools import filterfalse
from typing import NamedTuple

from msgspec import Struct, field

from segue.engine.annotate.titles.grammar import STOP, negations
from segue.engine.annotate.titles.model import Lexicon, TitleModel
from segue.engine.annotate.titles.text import clip, detect, spaced
from segue.engine.transcript.units import Unit

OPENING_BYTES = 520
UNREAD_BYTES = 3600
PASSAGE_BYTES = 160
PASSAGES = 4
BRIEF_WORDS = 5
COUNTED_TERMS = 36
TERM_BYTES = 32


class Evidence(NamedTuple):
    """What a title is chosen from."""

    lexicon: Lexicon
    opening: str
    passages: str
    counts: dict[str, int]
    """The uses of the segment's best terms, best first."""
    whole: bool
    """Whether the segment has closed."""


class Digest(Struct, array_like=True, gc=False):
    """Text waits in `unread` and is read in blocks. Where a block ends depends on the units alone."""

    language: str = ""
    unread: str = ""
    opening: str = ""
    passages: str = ""
    counts: dict[str, int] = field(default_factory=dict)

    def add(self, units: Sequence[Unit], declared: str | None, model: TitleModel) -> None:
        unread = self.unread
        for unit in units:
            if unit.turn and unit.words < BRIEF_WORDS and (self.opening or len(unread) > OPENING_BYTES):
                continue  # Turns such as "mm-hmm" and "yeah, I think so" are many, and say little.
            unread += (" | " if unit.turn else "\n" if unit.opens else " ") + unit.text
            if len(unread) > UNREAD_BYTES // 3 and (len(unread) > UNREAD_BYTES or not unread.isascii()):
                self.unread, unread = unread, ""
                self._read(declared, model)
        self.unread = unread

    def evidence(self, declared: str | None, model: TitleModel, whole: bool) -> Evidence:
        """Read what is left. The digest is then spent."""
        if self.unread:
            self._read(declared, model)
        return Evidence(model.lexicon(self.language), self.opening, self.passages, self.counts, whole)

    def _read(self, declared: str | None, model: TitleModel) -> None:
        first = not self.opening
        if first:
            self.language = detect(self.unread, declared, self.language)
        lexicon = model.lexicon(self.language)
        text = spaced(self.unread, self.language)
        counts = Counter(filterfalse(lexicon.small.__contains__, text.lower().split()))
        for term, count in self.counts.items():
            counts[term] = counts.get(term, 0) + count
        self.counts = _best_terms(counts, lexicon)
        if first:
            self.opening = self._beginning(text, OPENING_BYTES)
            text = text[len(self.opening) :]
        if len(text) > 1:
            self.passages = self._key_passages(f"{self.passages} {STOP} {text}")

    def _key_passages(self, text: str) -> str:
        """The sentence that first holds each of the best terms, unless the opening has that term."""
        lowered, kept, passages = text.lower(), f" {self.opening.lower()} ", []
        for term in list(self.counts)[:PASSAGES]:
            if f" {term} " not in kept and (found := lowered.find(f" {term} ")) >= 0:
                earliest = max(0, found - PASSAGE_BYTES // 3)
                start = text.rfind(STOP, earliest, found) + 1 or text.find(" ", earliest)
                clause = text[max(0, start - PASSAGE_BYTES // 4) : start].rpartition(STOP)[2]
                if not negations(self.language).isdisjoint(clause.lower().split()):
                    continue  # Cut from its negation, it could be quoted as saying the opposite.
                passage = self._beginning(text[start : start + 2 * PASSAGE_BYTES], PASSAGE_BYTES)
                passage = passage.partition(STOP)[0]
                passages.append(passage)
                kept += f"{passage.lower()} "
        return f" {STOP} ".join(["", *passages])

    def _beginning(self, text: str, size: int) -> str:
        """It leaves out a phrase that would be cut short, unless that is most of it."""
        head = clip(text, size)
        if len(head) == len(text):
            return text
        end = max(head.rfind(STOP), head.rfind(" , "))
        if end * 1.5 > len(head):
            return head[:end]
        following = text[len(head) : len(head) + 40].split()[:2]
        negated = following and following[0].lower() in negations(self.language)
        return " ".join([head, *following]) if negated else head


def _best_terms(counts: dict[str, int], lexicon: Lexicon) -> dict[str, int]:
    terms = sorted(counts, key=counts.__getitem__, reverse=True)[:COUNTED_TERMS]
    if len("".join(terms).encode(errors="replace")) > COUNTED_TERMS * TERM_BYTES // 2:
        terms = [term for term in terms if clip(term, TERM_BYTES) == term]
    weights = lexicon.weights.take([lexicon[term] for term in terms]).tolist()
    scores = {term: weight * counts[term] for term, weight in zip(terms, weights, strict=True) if weight}
    return {term: counts[term] for term in sorted(scores, key=scores.__getitem__, reverse=True)}
