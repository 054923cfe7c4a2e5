"""The first release's reviewer, which its model folders hold: a cross-encoder of the words around a gap."""

from collections.abc import Sequence
from itertools import chain
from pathlib import Path

import numpy as np

from segue.engine.scorer import Floats
from segue.engine.transcript.units import Unit
from segue.methods.fused.lexicon import Lexicon
from segue.models.encoder import Encoder
from segue.models.runtime import Network

SIDE_TOKENS = 46
UNITS_BEFORE = 8
FILES = ("reviewer.onnx", "reviewer.npz")

Pair = tuple[list[int], list[int]]


def _pair(lexicon: Lexicon, markers: tuple[int, int], units: Sequence[Unit], gap: int, horizon: int) -> Pair:
    """The tokens before a gap and after it, between the encoder's opening and closing `markers`."""
    first = max(0, gap - UNITS_BEFORE)
    rows = lexicon.read(units[first:horizon])
    before, after = (
        list(chain.from_iterable(map(lexicon.tokens.__getitem__, side.ravel().tolist())))
        for side in (rows[: gap - first], rows[gap - first :])
    )
    opening, closing = markers
    return [opening, *before[-SIDE_TOKENS:], closing], [*after[:SIDE_TOKENS], closing]


class CrossEncoder:
    """It shares its token vectors with the `encoder` that it was fine-tuned from."""

    def __init__(self, folder: Path, encoder: Encoder, lexicon: Lexicon, device: str = "cpu") -> None:
        self._markers, self._lexicon = encoder.markers, lexicon
        self._tokens = encoder.token_vectors
        self._network = Network(folder / FILES[0], device)
        with np.load(folder / FILES[1]) as arrays:
            self._positions, self._sides, self._head = (
                arrays[name] for name in ("positions", "sides", "head")
            )

    def logit(self, units: Sequence[Unit], gap: int, horizon: int) -> float:
        before, after = _pair(self._lexicon, self._markers, units, gap, horizon)
        # One pair is enough rows to keep the matrix kernels busy, so batching would gain little.
        ids = before + after
        tokens: Floats = self._tokens[ids] + self._positions[: len(ids)]
        tokens += self._sides.repeat([len(before), len(after)], axis=0)
        (states,) = self._network(tokens=tokens[None])
        return float((states[0].mean(axis=0) * self._head[:-1]).sum() + self._head[-1])
