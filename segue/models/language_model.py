"""The first layers of a causal language model in int8, reading the text on both sides of one point."""

from functools import cache
from itertools import pairwise

import numpy as np

from segue.engine.scorer import Floats
from segue.models.encoder import read_tokenizer
from segue.models.pretrained import converted
from segue.models.runtime import Network

TOKENS_BEFORE, TOKENS_AFTER = 104, 72
# The edges of the spans that are described, in tokens from the point.
SPAN_EDGES = (-16, 0, 8, 28, TOKENS_AFTER)
_START_TOKEN = 0


class LanguageModel:
    def __init__(self, name: str, layers: int, revision: str | None, device: str = "cpu") -> None:
        self.folder = converted(name, revision, layers)
        self._tokenizer = read_tokenizer(self.folder / "tokenizer.json")
        self._network = Network(self.folder / "encoder.onnx", device)
        self._token_vectors = np.load(self.folder / "tokens.npy", mmap_mode="r")

    def read(self, before: str, after: str) -> Floats:
        """The mean state of each span, end to end. A span with no tokens has zeros."""
        earlier, later = (
            self._tokenizer.encode(text, add_special_tokens=False).ids for text in (before, after)
        )
        earlier, later = earlier[-TOKENS_BEFORE:], later[:TOKENS_AFTER]
        (states,) = self._network(
            tokens=self._token_vectors[[_START_TOKEN, *earlier, *later]].astype(np.float32)
        )
        edges = [1 + max(0, len(earlier) + edge) for edge in SPAN_EDGES]
        spans = [states[first:end] for first, end in pairwise(edges)]
        return np.concatenate([span.sum(axis=0) / max(1, len(span)) for span in spans])


@cache
def shared_language_model(name: str, layers: int, revision: str | None, device: str = "cpu") -> LanguageModel:
    """One copy of each for the whole process."""
    return LanguageModel(name, layers, revision, device)
