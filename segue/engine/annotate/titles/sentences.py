"""Joins units into sentences, and keeps the most telling of any number of them."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import filterfalse

from msgspec import Struct, field

from segue.engine.annotate.titles.model import Lexicon
from segue.engine.annotate.titles.text import clip
from segue.engine.transcript.units import Unit
from segue.schemas.summaries import CUT

SENTENCE_BYTES = 480
UNPUNCTUATED_WORDS = 80
FEWEST_WORDS = 8
BREATH = 0.3
OPENING_BYTES = 650
RECENT_BYTES = 1700
KEPT_BYTES = 2400
COUNTED_TERMS = 60

_END = re.compile(r"(?<!\b[MDS][RTrt])(?<!\bM[Rr][Ss])(?<!\bM[Ss])[.?!…。？！؟।][\"')\]»”’]*$")
_TERM = re.compile(r"[^\W\d_][\w'’]{0,23}")


def size(text: str) -> int:
    return len(text.encode(errors="replace"))


class Sentences(Struct, array_like=True, gc=False):
    """A segment's sentences: all of the latest, and of the others the first and the most central."""

    earlier: list[str] = field(default_factory=list)
    """An empty one stands where some were left out."""
    counted: int = 0
    """How many of `earlier` have their terms in `counts`."""
    counts: dict[str, int] = field(default_factory=dict)
    recent: list[str] = field(default_factory=list)
    recent_bytes: int = 0
    growing: str = ""
    since_stop: int = UNPUNCTUATED_WORDS
    """Words since the last full stop, which tells whether the feed is punctuated."""

    def foresee(self, units: Sequence[Unit]) -> None:
        """Learn from a new segment's first units whether its speech is punctuated."""
        if any(_END.search(unit.text[-8:]) for unit in units[:-1]):
            self.since_stop = 0

    def add(self, unit: Unit, lexicon: Lexicon) -> None:
        text = clip(unit.text, SENTENCE_BYTES)
        if self.growing:
            at_stop = not self.since_stop
            if unit.turn or (unit.opens and (at_stop or self._at_breath(unit))):
                self.end_sentence(lexicon)
            elif size(self.growing) + size(text) > SENTENCE_BYTES:
                if not (unit.opens and self.since_stop >= UNPUNCTUATED_WORDS):
                    self.growing, text = f"{self.growing} {CUT}", f"{CUT} {text}"
                self.end_sentence(lexicon)
        self.growing = f"{self.growing} {text}" if self.growing else text
        stops = not text[-1:].isalnum() and _END.search(text[-8:])
        self.since_stop = 0 if stops else self.since_stop + unit.words

    def end_sentence(self, lexicon: Lexicon) -> None:
        if self.growing:
            self.recent.append(self.growing)
            self.recent_bytes += size(self.growing) + 1
            self.growing = ""
        while self.recent_bytes > RECENT_BYTES:
            self.earlier.append(self.recent.pop(0))
            self.recent_bytes -= size(self.earlier[-1]) + 1
            if size("\n".join(self.earlier[self.counted :])) > KEPT_BYTES // 2:
                self._thin(lexicon)

    def latest(self) -> list[str]:
        """The latest sentences. One that may still go on is marked as cut."""
        unfinished = f"{self.growing} {CUT}" if self.since_stop else self.growing
        return [*self.recent, unfinished] if self.growing else self.recent

    def take(self, lexicon: Lexicon) -> list[str]:
        """The sentences that stand for the whole segment. The next segment then starts afresh."""
        self.end_sentence(lexicon)
        self.earlier += self.recent
        self._thin(lexicon)
        taken = self.earlier
        self.earlier, self.counted, self.counts, self.recent, self.recent_bytes = [], 0, {}, [], 0
        return taken

    def _at_breath(self, unit: Unit) -> bool:
        """With no stops to go by, a sentence ends where the feed's own lines do, unless they run on."""
        return (
            self.since_stop >= UNPUNCTUATED_WORDS
            and (unit.pause is None or unit.pause >= BREATH)
            and self.growing.count(" ") >= FEWEST_WORDS
        )

    def _thin(self, lexicon: Lexicon) -> None:
        sentences = self.earlier
        terms = [
            list(filterfalse(lexicon.small.__contains__, _TERM.findall(sentence.lower())))
            for sentence in sentences
        ]
        counts = Counter(self.counts)
        counts.update(term for held in terms[self.counted :] for term in held)
        self.counts = dict(counts.most_common(COUNTED_TERMS))
        rarities = lexicon.weights.take([lexicon[term] for term in self.counts]).tolist()
        worth = {
            term: rarity * (count - 1) ** 0.5
            for (term, count), rarity in zip(self.counts.items(), rarities, strict=True)
        }
        scores, opening = [], 0
        for sentence, held in zip(sentences, terms, strict=True):
            density = sum(worth.get(term, 0.0) for term in dict.fromkeys(held)) / (sentence.count(" ") + 12)
            scores.append(float("inf") if opening < OPENING_BYTES else density)
            opening += size(sentence) + 1
        room, kept = KEPT_BYTES, set()
        for place in sorted(range(len(sentences)), key=scores.__getitem__, reverse=True):
            if sentences[place] and (needed := size(sentences[place]) + 2) <= room:
                kept.add(place)
                room -= needed
        self.earlier = [
            sentence if place in kept else ""
            for place, sentence in enumerate(sentences)
            if place in kept or place - 1 in kept
        ]
        self.counted = len(self.earlier)
