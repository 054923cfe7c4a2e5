"""Text to word vectors: lower case, no punctuation, no stop words."""

import unicodedata
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from functools import lru_cache
from pathlib import Path
from zipfile import BadZipFile
from zlib import error as DamagedData

import numpy as np
from numpy.typing import ArrayLike
from xxhash import xxh3_64_intdigest

from segue.engine.scorer import Floats
from segue.schemas import BadModel
from segue.schemas.words import split_words

FILE = "vectors.npz"
# An unknown word takes the vector of a known one that differs only in its ending.
SHORTEST_STEM = 5
LONGEST_ENDING = 4
# Under five bits a value: far less noise than the dropout that the network is trained under.
_LEVELS = 12


def plain_words(text: str) -> list[str]:
    """Lower case, cut at punctuation too: "L'arc-en-ciel" is four words."""
    return [word.lower() for word in cased_words(text)]


def cased_words(text: str) -> list[str]:
    text = unicodedata.normalize("NFKC", text)
    return split_words(
        "".join(letter if unicodedata.category(letter)[0] in "LMN" else " " for letter in text)
    )


class Lexicon:
    """A table with a row for each known word, then spare rows that unknown words are hashed to.

    A spare row means nothing, but it is the same each time, so a name that recurs still binds a story.
    """

    def __init__(self, words: Sequence[str], stop_words: Iterable[str], table: Floats) -> None:
        self.words = words
        self.stop_words = frozenset(stop_words)
        self.table = table
        self._known = {word: row for row, word in enumerate(words)}
        self._in_order = sorted(words)
        self._rows_of = lru_cache(maxsize=1 << 16)(self._look_up)

    def rows(self, text: str) -> list[int]:
        """The rows of a text's content words."""
        return [row for word in text.split() for row in self._rows_of(word)]

    def vectors(self, rows: ArrayLike) -> Floats:
        return self.table.take(np.asarray(rows, np.intp), axis=0)

    def _look_up(self, token: str) -> tuple[int, ...]:
        return tuple(self._row(word) for word in plain_words(token) if word not in self.stop_words)

    def _row(self, word: str) -> int:
        if word in self._known:
            return self._known[word]
        for length in range(len(word), max(SHORTEST_STEM, len(word) - LONGEST_ENDING) - 1, -1):
            stem = word[:length]
            at = bisect_left(self._in_order, stem)
            if at < len(self._in_order) and self._in_order[at].startswith(stem):
                return self._known[self._in_order[at]]
        return len(self.words) + xxh3_64_intdigest(word.encode()) % (len(self.table) - len(self.words))

    def write(self, folder: Path) -> None:
        scales = np.maximum(np.abs(self.table).max(axis=1, keepdims=True), 1e-9) / _LEVELS
        folder.mkdir(parents=True, exist_ok=True)
        draft = folder / f"draft-{FILE}"
        np.savez_compressed(
            draft,
            words=np.frombuffer(" ".join(self.words).encode(), np.uint8),
            stop_words=np.frombuffer(" ".join(sorted(self.stop_words)).encode(), np.uint8),
            levels=np.rint(self.table / scales).astype(np.int8),
            scales=scales.astype(np.float32),
        )
        draft.replace(folder / FILE)

    @classmethod
    def read(cls, folder: Path) -> "Lexicon":
        try:
            with np.load(folder / FILE, allow_pickle=False) as stored:
                words, stop_words = (
                    stored[name].tobytes().decode().split() for name in ("words", "stop_words")
                )
                return cls(words, stop_words, stored["levels"] * stored["scales"])
        except (OSError, EOFError, ValueError, KeyError, BadZipFile, DamagedData) as error:
            raise BadModel(f"cannot read the word vectors in {folder / FILE}: {error}") from error
