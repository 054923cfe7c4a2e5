"""Records what the engine hands a scorer, so that training sees exactly the units that serving will."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from segue.engine import Options
from segue.engine.scorer import Head, Job, Ratings, Scorer, Tuning
from segue.engine.transcript.units import Unit
from segue.library import Engine
from segue.methods.fused.features import VIEW_LENGTHS
from segue.schemas import InputEvent
from segue.schemas.inputs import Granularity, Profile


@dataclass
class Recording:
    """One stream's units, each gap's horizon, and the ratings of the scorer that listened in, if any."""

    inner_state: Any = None
    units: list[Unit] = field(default_factory=list)
    horizons: list[int] = field(default_factory=list)
    ratings: list[Ratings] = field(default_factory=list)

    def head(self, granularity: Granularity) -> Head:
        return Head(
            *map(np.concatenate, zip(*(part.head(granularity) for part in self.ratings), strict=True))
        )


class _Recorder:
    fingerprint = "recorder"
    languages = None

    def __init__(self, inner: Scorer[Any] | None) -> None:
        self._inner = inner
        self.lookahead = inner.lookahead if inner else VIEW_LENGTHS[-1]
        self.recording = Recording(inner and inner.new_state())

    def tuning(self, profile: Profile, granularity: Granularity) -> Tuning:
        return Tuning(threshold=2, reach=0, shortest=0)

    def new_state(self) -> Recording:
        return self.recording

    def rate(self, jobs: Sequence[Job[Recording]]) -> Ratings:
        (job,) = jobs
        job.state.units += job.units
        job.state.horizons += job.horizons
        if self._inner is None:
            nothing = np.zeros((len(job.horizons), 1), np.float32)
            return Ratings(Head(nothing[:, 0], nothing))
        job.state.ratings.append(self._inner.rate([job._replace(state=job.state.inner_state)]))
        return job.state.ratings[-1]

    def embed(self, units: Sequence[Unit]) -> None:
        return None

    def dump(self, state: Recording) -> bytes:
        raise TypeError("a recording has no snapshot")

    def load(self, data: bytes) -> Recording:
        raise TypeError("a recording has no snapshot")


def record(events: Sequence[InputEvent], options: Options, scorer: Scorer[Any] | None = None) -> Recording:
    """Run one stream's events through the engine."""
    recorder = _Recorder(scorer)
    Engine(options, load=lambda _: recorder).process(events)
    return recorder.recording
