"""M3Seg as published: learn from the whole transcript, then score each of its gaps."""

import sys
from collections.abc import Callable, Sequence
from typing import Protocol

import msgspec
import numpy as np
from numpy.typing import NDArray

from segue.engine.scorer import Floats, Head, Job, Ratings, Tuning
from segue.engine.transcript.units import Unit
from segue.engine.vectors import sigmoid, unit_length
from segue.methods.m3seg.mig import COARSENESS, mig, paper_tuning
from segue.methods.m3seg.tiling import depth_scores
from segue.schemas import BadSnapshot
from segue.schemas.inputs import Granularity, Profile

# The paper does not say where the region after a gap ends: its j.
UNITS_AFTER = 64
TILING_UNITS = 32
TILING_DEVIATIONS = 1.0


class SegmentModel(Protocol):
    def spans(self, starts: NDArray[np.int64], ends: NDArray[np.int64]) -> Floats:
        """A unit vector for each span of sentences."""


class MaxPooling:
    """The paper's stand-in for the segment encoder, in its ablation "w/o segment modeling"."""

    def __init__(self, vectors: Floats) -> None:
        self._vectors = vectors
        self._from_the_start = np.maximum.accumulate(vectors)

    def spans(self, starts: NDArray[np.int64], ends: NDArray[np.int64]) -> Floats:
        pooled = [
            self._vectors[start:end].max(axis=0) if start else self._from_the_start[end - 1]
            for start, end in zip(starts.tolist(), ends.tolist(), strict=True)
        ]
        return unit_length(np.stack(pooled))


def mig_scores(model: SegmentModel, count: int) -> Floats:
    """Equation 2 for each gap of `count` sentences. The two gaps at the start and the last have none."""
    scores = np.full(count, -np.inf, np.float32)
    gaps = np.arange(2, count - 1)
    if len(gaps):
        cuts = gaps[:, None] + np.arange(-1, 2)
        before = model.spans(np.zeros(count - 1, np.int64), np.arange(1, count))
        after = model.spans(cuts.ravel(), np.minimum(gaps + UNITS_AFTER, count).repeat(3))
        scores[gaps] = mig(*(before[cuts - 1] * after.reshape(len(gaps), 3, -1)).sum(axis=2).T)
    return scores


def tiling_scores(model: SegmentModel, count: int) -> Floats:
    """The ablation "w/o boundary detection": TextTiling's depth score on the spans' vectors."""
    scores = np.full(count, -np.inf, np.float32)
    gaps = np.arange(1, count)
    if len(gaps) > 2:
        before = model.spans(np.maximum(gaps - TILING_UNITS, 0), gaps)
        after = model.spans(gaps, np.minimum(gaps + TILING_UNITS, count))
        scores[gaps] = depth_scores((before * after).sum(axis=1), TILING_UNITS // 4)
    return scores


class OfflineScorer:
    """Holds a stream's text until it ends. `fit` gives the segment model of a transcript's sentences."""

    lookahead = sys.maxsize
    fingerprint = "m3seg offline 1"

    def __init__(
        self,
        fit: Callable[[Sequence[str]], SegmentModel],
        tiling: bool,
        languages: Sequence[str] | None = None,
    ) -> None:
        self.languages = languages
        self._fit, self._tiling = fit, tiling

    def tuning(self, profile: Profile, granularity: Granularity) -> Tuning:
        if self._tiling:
            deviations = TILING_DEVIATIONS + np.log2(COARSENESS[granularity]) / 2
            return Tuning(float(sigmoid(np.array(deviations))), reach=0, shortest=0)
        return paper_tuning(granularity)

    def new_state(self) -> list[str]:
        return []

    def rate(self, jobs: Sequence[Job[list[str]]]) -> Ratings:
        rated = [np.zeros(0, np.float32)]
        for job in jobs:
            texts, units, first_gap, horizons = job.state, job.units, job.first_gap, job.horizons
            texts += [unit.text for unit in units]
            if horizons:
                scores = (tiling_scores if self._tiling else mig_scores)(self._fit(texts), len(texts))
                rated.append(scores[first_gap : first_gap + len(horizons)])
        scores = np.concatenate(rated)
        return Ratings(Head(sigmoid(scores) if self._tiling else scores.clip(0, 1), scores[:, None]))

    def embed(self, units: Sequence[Unit]) -> None:
        return None

    def dump(self, state: list[str]) -> bytes:
        return msgspec.msgpack.encode(state)

    def load(self, data: bytes) -> list[str]:
        try:
            return msgspec.msgpack.decode(data, type=list[str])
        except msgspec.DecodeError as error:
            raise BadSnapshot(f"the snapshot's M3Seg state is damaged: {error}") from error
