"""What the fused model knows of single words, looked up once and then kept in arrays."""

import re
from collections.abc import Sequence
from itertools import chain

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer
from xxhash import xxh3_64_intdigest

from segue.engine.scorer import Floats
from segue.engine.transcript.assemble import MAX_UNIT_WORDS
from segue.engine.transcript.units import Unit
from segue.schemas.words import close_up

REMEMBERED_WORDS = 100_000
STEM_LETTERS = 6
# So many units' word vectors fit the CPU's own cache.
UNITS_PER_SUM = 64
# Tokenizers number their tokens from common to rare, which gives a word's rarity in any language.
COMMON_RANK = 350
RARE_RANK = 3000
# Many languages share a multilingual vocabulary's first places.
MULTILINGUAL_SPREAD = 6

_NOT_SPOKEN = re.compile(r"[^\w'\u0300-\u036f\u0900-\u0eff-]|^\W+|\W+$")
_FILLERS = frozenset({"um", "uh", "mm", "hmm", "er", "erm", "euh", "mm-hmm", "uh-huh"})

Rows = NDArray[np.int32]


def spoken_form(word: str) -> str:
    """Lower case with no punctuation, so that every feed reads alike."""
    word = word.lower()
    return word if word.isalnum() else _NOT_SPOKEN.sub("", word.replace("’", "'")).strip("'-")


class Lexicon(dict[str, int]):
    """Maps each word, as it came, to a row of the arrays below. Row 0 is no word."""

    def __init__(self, tokenizer: Tokenizer, token_vectors: NDArray[np.int8] | None = None) -> None:
        self._tokenizer = tokenizer
        self._token_vectors = token_vectors
        # In English BERT's vocabulary, words start at "the", after unused slots and single characters.
        english = tokenizer.token_to_id("[CLS]") is not None
        first, spread = (tokenizer.token_to_id("the") or 0, 1) if english else (0, MULTILINGUAL_SPREAD)
        self._common, self._rare = first + spread * COMMON_RANK, first + spread * RARE_RANK
        self._reset()

    def _reset(self) -> None:
        self.clear()
        self._by_form = {"": 0}
        self._new_forms: list[str] = []
        self._content = [""]
        self.tokens: list[list[int]] = [[]]
        self.hashes = np.zeros(1024, np.uint64)
        self.keys_of = np.zeros(1024, np.uint16)
        """A content word's stem in 15 bits, above a bit that says it is rare; 0 for other words."""
        width = 0 if self._token_vectors is None else self._token_vectors.shape[1]
        self._vectors = np.zeros((1024, width), np.int16)

    def __missing__(self, word: str) -> int:
        form = spoken_form(word)
        row = self._by_form.get(form)
        if row is None:
            row = self._by_form[form] = len(self._by_form)
            self._new_forms.append(form)
        self[word] = row
        return row

    def read(self, units: Sequence[Unit]) -> Rows:
        """The rows of each unit's words, padded with 0. They are valid until the next call."""
        if len(self) > REMEMBERED_WORDS:
            self._reset()
        words = [unit.text.split(" ") for unit in units]
        lengths = np.fromiter(map(len, words), np.int32, len(words))
        rows = np.zeros((len(words), MAX_UNIT_WORDS), np.int32)
        filled = np.arange(MAX_UNIT_WORDS) < lengths[:, None]
        rows[filled] = np.fromiter(map(self.__getitem__, chain.from_iterable(words)), np.int32)
        if self._new_forms:
            self._learn()
        return rows

    def texts(self, rows: Rows) -> list[str]:
        """Each unit as an encoder should read it: with no fillers, case or punctuation."""
        content = self._content.__getitem__
        return [close_up(" ".join(filter(None, map(content, unit)))) for unit in rows.tolist()]

    def static_vectors(self, rows: Rows) -> Floats:
        """The unit-length sum of each unit's token vectors."""
        vectors = np.empty((len(rows), self._vectors.shape[1]), np.float32)
        for first in range(0, len(rows), UNITS_PER_SUM):
            part = rows[first : first + UNITS_PER_SUM].T
            sums = self._vectors.take(part, axis=0).sum(axis=0, dtype=np.int32).astype(np.float32)
            vectors[first : first + UNITS_PER_SUM] = sums / np.sqrt(np.square(sums).sum(1, keepdims=True) + 1)
        return vectors

    def _learn(self) -> None:
        forms, self._new_forms = self._new_forms, []
        first, end = len(self._content), len(self._by_form)
        if end > len(self.hashes):
            self.hashes, self.keys_of = np.resize(self.hashes, 2 * end), np.resize(self.keys_of, 2 * end)
            self._vectors = np.resize(self._vectors, (2 * end, self._vectors.shape[1]))
        content = ["" if form in _FILLERS else form for form in forms]
        tokens = [self._tokenizer.encode(form, add_special_tokens=False).ids for form in content]
        self._content += content
        self.tokens += tokens
        self.hashes[first:end] = [xxh3_64_intdigest(form.encode()) for form in forms]
        self.keys_of[first:end] = list(map(self._key, content, tokens))
        if self._token_vectors is not None:
            owners = np.repeat(np.arange(first, end), list(map(len, tokens)))
            self._vectors[first:end] = 0
            np.add.at(
                self._vectors, owners, self._token_vectors[list(chain.from_iterable(tokens))].astype(np.int16)
            )

    def _key(self, form: str, tokens: list[int]) -> int:
        rank = max(tokens, default=0)
        if rank < self._common or (len(form) < 4 and form.isascii()):
            return 0
        stem = xxh3_64_intdigest(form.removesuffix("s")[:STEM_LETTERS].encode()) % 0x7FFF + 1
        return stem << 1 | (rank >= self._rare)
