"""How well some speech fits each item of an agenda."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from segue.engine.annotate.titles.model import TitleModel
from segue.engine.annotate.titles.text import detect
from segue.engine.scorer import Scorer
from segue.engine.transcript.assemble import MAX_UNIT_CHARACTERS, MAX_UNIT_WORDS
from segue.engine.transcript.units import Unit
from segue.schemas.words import split_words

STEM_LETTERS = 6
WORDS_WEIGHT = 0.3
REMEMBERED_UNITS = 200
_WORD = re.compile(r"[^\W_]+")

Doubles = NDArray[np.float64]


class Matcher:
    """A unit's fit is its vector's cosine to the item's, and the share of the item's words that it holds."""

    def __init__(
        self, items: Sequence[str], scorer: Scorer[object], titles: TitleModel, language: str | None
    ) -> None:
        self.items = items
        self._scorer = scorer
        self._vectors = self._embedded([_as_unit(item) for item in items])
        self.has_vectors = bool(self._vectors.size)
        self._fits: dict[str, Doubles] = {}
        lexicon = titles.lexicon(detect(" ".join(items), language, "en"))
        terms = [
            {
                stem_of(word): float(lexicon.weights[lexicon[word]])
                for word in _words(item)
                if word not in lexicon.small
            }
            for item in items
        ]
        uses = Counter(stem for own in terms for stem in own)
        self._shares: dict[str, Doubles] = {stem: np.zeros(len(items)) for stem in uses}
        for number, own in enumerate(terms):
            # A word that many items have tells little of which one is meant.
            weights = {stem: weight / uses[stem] ** 0.5 for stem, weight in own.items()}
            length = sum(weight**2 for weight in weights.values()) ** 0.5 + 1e-6
            for stem, weight in weights.items():
                self._shares[stem][number] = weight / length

    def fits(self, units: Sequence[Unit]) -> Doubles:
        """[unit, item]"""
        if len(self._fits) > REMEMBERED_UNITS:
            self._fits.clear()
        if new := [unit for unit in units if unit.text not in self._fits]:
            vectors = self._embedded(new)
            lengths = np.sqrt(np.outer(np.square(vectors).sum(axis=1), np.square(self._vectors).sum(axis=1)))
            for unit, fit in zip(new, vectors @ self._vectors.T / np.maximum(lengths, 1), strict=True):
                for stem in dict.fromkeys(map(stem_of, _words(unit.text))):
                    if stem in self._shares:
                        fit += WORDS_WEIGHT * self._shares[stem]
                self._fits[unit.text] = fit
        return np.array([self._fits[unit.text] for unit in units])

    def _embedded(self, units: Sequence[Unit]) -> NDArray[np.int64]:
        vectors = self._scorer.embed(units)
        return np.zeros((len(units), 0), np.int64) if vectors is None else vectors.astype(np.int64)


def _words(text: str) -> list[str]:
    return _WORD.findall(" ".join(split_words(text.lower())))


def stem_of(word: str) -> str:
    return word.removesuffix("s")[:STEM_LETTERS]


def _as_unit(item: str) -> Unit:
    words = split_words(item[:MAX_UNIT_CHARACTERS])[:MAX_UNIT_WORDS] or ["-"]
    return Unit(" ".join(words), len(words), 0, 0.0, 0.0, False, None, None, True)
