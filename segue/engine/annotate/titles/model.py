"""The title model: what is known of each language's words, and the network that rates phrases."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from segue.engine.annotate.titles.grammar import Role, roles

Floats = NDArray[np.float32]
KindWeights = dict[str, list[tuple[int, float]]]
"""For each sign of a segment, the kinds that it bears on, by number, and how much."""

ENDING_MARK = "~"
NUMBER = "0"
_HONORIFIC = re.compile(r"(?:mrs?|ms|mme|dr)\.?|herr")
PROPER = re.compile(rf"{_HONORIFIC.pattern}|m\.|frau|(?:mon|tues|wednes|thurs|fri|satur|sun)day")
"""Small words that have a capital of their own."""
_HIRAGANA = re.compile("[\u3041-\u309f]")


class Network(NamedTuple):
    """One hidden layer that rates each content word as a title's first, inner and last word."""

    context: Floats
    evidence: Floats
    output: Floats
    length: Floats


class Lexicon(dict[str, int]):
    """Gives each lower-case word its row. The first rows stand for any word of each `Role`."""

    def __init__(
        self, language: str, written: list[str], pairs: list[str], vectors: Floats, weights: Floats
    ) -> None:
        small = roles(language)
        super().__init__(small)
        self.update(zip("\n".join(written).lower().split(), range(len(Role), len(weights)), strict=False))
        self.language = language
        self.small = frozenset(small)
        self.fillers = frozenset(word for word, role in small.items() if role == Role.FILLER)
        self.written = written
        self.pairs = {pair.lower(): pair for pair in pairs}
        self.vectors = vectors
        self.weights = weights
        """How well one use of a word tells what a passage is about."""
        self.roles = np.zeros(len(weights), np.intp)
        self.roles[: len(Role)] = list(Role)
        self.roles[[self[word] for word in small]] = list(small.values())
        self.weights[self.roles != Role.CONTENT] = 0

    def __missing__(self, word: str) -> int:
        if word[0].isdigit() or word[-1].isdigit():
            return self.get(NUMBER, Role.CONTENT)
        if self.language == "ja" and _HIRAGANA.match(word):
            return Role.VAGUE
        if len(word) < 2 or not (word[0].isalpha() or word[-1].isalpha()):
            return Role.VAGUE
        if not self.language:
            # Short words are small words in most alphabets; Hangul packs a syllable into each character.
            return Role.PREPOSITION if len(word) < 4 and word < "\u3000" else Role.CONTENT
        return self.get(ENDING_MARK + word[-3:]) or self.get(ENDING_MARK + word[-2:], Role.CONTENT)

    def usual_form(self, word: str) -> str:
        """How a lower-case word is written: "Paris" for "paris". An unknown one goes by its ending."""
        if (row := self.get(word)) is not None:
            return word if row < len(Role) else self.written[row - len(Role)]
        if "." in word and len(word) <= 2 * word.count("."):
            return word.upper()
        if not self.written or not word.isalpha() or (word[-1] == "s" and word[:-1] in self):
            return word
        row = self[word]
        return word.capitalize() if row < len(Role) or self.written[row - len(Role)].isupper() else word

    def usual_forms(self, words: Sequence[str]) -> list[str]:
        """How a run of lower-case words is written: some have their capitals from a neighbour."""
        parts = [word.partition("'s") for word in words]
        forms = [name and self.usual_form(name) for name, _, _ in parts]
        for place, (name, _, _) in enumerate(parts):
            before = parts[place - 1][0] if place else ""
            if pair := self.pairs.get(f"{before}_{name}"):
                forms[place - 1 : place + 1] = pair.split("_")
            elif PROPER.fullmatch(name) or (_HONORIFIC.fullmatch(before) and name not in self.small):
                forms[place] = forms[place][:1].upper() + forms[place][1:]
        return [form + mark + rest for form, (_, mark, rest) in zip(forms, parts, strict=True)]


class TitleModel:
    """Each lexicon is built when its language is first met."""

    def __init__(
        self, arrays: Mapping[str, NDArray[Any]], word_lists: Mapping[str, str], kinds: KindWeights
    ) -> None:
        self.kinds = kinds
        self._arrays = arrays
        self._word_lists = word_lists
        self._lexicons: dict[str, Lexicon] = {}
        self.network = Network(*(self._arrays[name] for name in Network._fields))

    def lexicon(self, language: str) -> Lexicon:
        """`language` is one that `detect` returns."""
        if language not in self._lexicons:
            lines, tables = ["", ""], [self._arrays["roles"]]
            if language in self._word_lists:
                lines = self._word_lists[language].splitlines()
                tables.append(self._arrays[language])
            written, pairs = (line.split() for line in lines)
            table = np.concatenate(tables, dtype=np.float32)
            self._lexicons[language] = Lexicon(
                language, written, pairs, table[:, 1:].copy(), table[:, 0].copy()
            )
        return self._lexicons[language]
