"""Encode: a pretrained sentence encoder in int8. A text's vector does not depend on its batch."""

from collections import OrderedDict
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np
from tokenizers import Tokenizer

from segue.engine.scorer import Floats
from segue.models.pretrained import converted
from segue.models.runtime import Network
from segue.schemas import BadModel

MINILM = ("sentence-transformers/all-MiniLM-L6-v2", "1110a243fdf4706b3f48f1d95db1a4f5529b4d41")
MULTILINGUAL_MINILM = (
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
)

MAX_TOKENS = 126
# Few enough that a layer's activations stay in the CPU's own cache.
TOKENS_PER_PASS = 512
# "yeah" and its like are a third of a meeting's utterances, and a correction has a buffer read again.
REMEMBERED_TEXTS = 20_000

Tokens = tuple[int, ...]


def read_tokenizer(path: Path) -> Tokenizer:
    try:
        tokenizer = Tokenizer.from_file(str(path))
    except Exception as error:  # The library raises nothing narrower.
        raise BadModel(f"cannot read {path}: {error}") from error
    tokenizer.no_padding()
    tokenizer.no_truncation()
    return tokenizer


class Encoder:
    """Mean-pooled, unit-length sentence vectors from a BERT model, by hub name or from a folder."""

    def __init__(self, name: str, revision: str | None = None, device: str = "cpu") -> None:
        folder = converted(name, revision)
        self.tokenizer = read_tokenizer(folder / "tokenizer.json")
        self._network = Network(folder / "encoder.onnx", device)
        self.token_vectors: Floats = np.asarray(np.load(folder / "tokens.npy", mmap_mode="r"))
        self._positions: Floats = np.load(folder / "positions.npy")
        opening, closing = self.tokenizer.encode("").ids
        self.markers = opening, closing
        self._remembered: OrderedDict[Tokens, Floats] = OrderedDict()
        self.width: int = self.token_vectors.shape[1]

    def embed(self, texts: Sequence[str]) -> Floats:
        """One vector for each text."""
        return self._embed_tokens(
            [tuple(self.tokenizer.encode(text, add_special_tokens=False).ids) for text in texts]
        )

    def _embed_tokens(self, texts: Sequence[Tokens]) -> Floats:
        known: dict[Tokens, Floats] = {}
        by_length: dict[int, list[Tokens]] = {}
        for text in dict.fromkeys(texts):
            if text in self._remembered:
                known[text] = self._remembered.pop(text)
            else:
                # Texts of one length need no padding, which would cost time and change the sums.
                by_length.setdefault(min(len(text), MAX_TOKENS), []).append(text)
        for length, group in by_length.items():
            step = max(1, TOKENS_PER_PASS // (length + 2))
            for first in range(0, len(group), step):
                batch = group[first : first + step]
                vectors = self._run([(self.markers[0], *text[:length], self.markers[1]) for text in batch])
                known.update(zip(batch, map(np.copy, vectors), strict=True))
        self._remembered.update(known)
        while len(self._remembered) > REMEMBERED_TEXTS:
            self._remembered.popitem(last=False)
        return np.array([known[text] for text in texts], np.float32).reshape(len(texts), self.width)

    def _run(self, texts: list[Tokens]) -> Floats:
        (states,) = self._network(
            tokens=self.token_vectors[np.array(texts)] + self._positions[: len(texts[0])]
        )
        pooled = states.sum(axis=1)
        vectors: Floats = pooled / np.sqrt(np.square(pooled).sum(axis=1, keepdims=True))
        return vectors


@cache
def shared_encoder(name: str, revision: str | None = None, device: str = "cpu") -> Encoder:
    """One copy of each encoder for the whole process."""
    return Encoder(name, revision, device)
