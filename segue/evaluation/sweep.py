"""Tries many thresholds for the price of one run of a scorer."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from msgspec.structs import replace

from segue.corpora.documents import Document
from segue.engine import Options
from segue.engine.scorer import Floats, Head, Job, Ratings, Scorer
from segue.evaluation.live import run_live
from segue.evaluation.metrics import Tally


class Sweep:
    """Stands in for a scorer: it keeps the ratings of a first run through the engine, and replays them.

    Cuts are on the scorer's own scale, which is that of `Head.ahead`.
    """

    def __init__(self, documents: Sequence[Document], options: Options, scorer: Scorer[Any]) -> None:
        self._documents, self._options, self._scorer = documents, options, scorer
        self._kept: list[Ratings] = []
        self._replayed = 0
        self._cut: float | None = None
        self.own_tallies = self._run(options)
        """The results at the scorer's own threshold."""

    def __getattr__(self, name: str) -> Any:
        return getattr(self._scorer, name)

    def scores(self) -> Floats:
        """The score of each gap that has one."""
        scores: Floats = np.concatenate([ratings.topic.ahead[:, 0] for ratings in self._kept])
        return scores[np.isfinite(scores)]

    def tallies(self, cut: float) -> list[Tally]:
        """The results if a boundary takes a score above `cut`."""
        self._cut, self._replayed = cut, 0
        return self._run(replace(self._options, threshold=0.5))

    def rate(self, jobs: Sequence[Job[Any]]) -> Ratings:
        if self._cut is None:
            self._kept.append(self._scorer.rate(jobs))
            return self._kept[-1]
        ahead = self._kept[self._replayed].topic.ahead
        self._replayed += 1
        return Ratings(Head((ahead[:, 0] > self._cut).astype(np.float32), ahead))

    def _run(self, options: Options) -> list[Tally]:
        return [result.tally for result in run_live(self._documents, options, load=lambda _: self)]
