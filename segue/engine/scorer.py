"""Score: the interface that every method implements.

Gap `i` is the point before unit `i`. Units are numbered from 0, in the order that a state was given them.
A gap is rated once, with a horizon: the number of the first unit that it may not look at.

The rule that every scorer keeps: a gap's rating depends, bit for bit, on its own stream's units before
its horizon alone. It does not depend on later units, on the other jobs of a call, on how the units were
spread over calls, or on a `dump` and `load` in between.
"""

from collections.abc import Iterator, Sequence
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from segue.engine.options import Options
from segue.engine.transcript.units import Unit
from segue.schemas.inputs import Granularity, Profile

State = TypeVar("State")
Floats = NDArray[np.float32]
Vectors = NDArray[np.int8]
"""Rows of about one length, in whole numbers, so that sums are exact in any order."""


class Job(NamedTuple, Generic[State]):
    """One stream's share of a call."""

    state: State
    options: Options
    units: Sequence[Unit]
    """The units that are new since the last call. There may be none."""
    first_gap: int
    horizons: Sequence[int]
    """The horizons of gaps `first_gap`, `first_gap + 1`, ...; each is past its gap. There may be none."""
    buffer: Sequence[Unit] = ()
    """The stream's latest units, from up to `HISTORY_UNITS` before `first_gap` on."""
    buffer_start: int = 0
    """The number of the first of them."""


class Head(NamedTuple):
    """One kind of change, with one row for each gap."""

    confidence: Floats
    """From 0 to 1: that there is a change at or near the gap."""
    ahead: Floats
    """Column `k` rates gap `i + k` as seen from gap `i`'s horizon, on any scale; -inf past the horizon."""

    def rows(self, first: int, end: int) -> "Head":
        return Head(self.confidence[first:end], self.ahead[first:end])


class Ratings(NamedTuple):
    """One row for each gap of each job, in order."""

    topic: Head
    sub_topic: Head | None = None
    profiles: Sequence[Profile] | None = None
    """What the speech sounds like, from a scorer that can tell. It picks the tuning for `auto`."""
    vectors: Sequence[Vectors] | None = None
    """For each job, a row for each unit from `first_gap` on: what it is about."""

    def head(self, granularity: Granularity) -> Head:
        return self.sub_topic if granularity == "fine" and self.sub_topic is not None else self.topic

    def split(self, jobs: Sequence[Job[Any]]) -> Iterator["Ratings"]:
        """Each job's own."""
        end = 0
        for number, job in enumerate(jobs):
            first, end = end, end + len(job.horizons)
            yield self._rows(first, end, self.vectors and self.vectors[number : number + 1])

    def gap(self, row: int) -> "Ratings":
        """One gap's, of one job's."""
        return self._rows(row, row + 1, self.vectors and [self.vectors[0][row:]])

    def _rows(self, first: int, end: int, vectors: Sequence[Vectors] | None) -> "Ratings":
        sub_topic = self.sub_topic and self.sub_topic.rows(first, end)
        return Ratings(
            self.topic.rows(first, end), sub_topic, self.profiles and self.profiles[first:end], vectors
        )


class Tuning(NamedTuple):
    """How to turn a scorer's ratings into boundaries."""

    threshold: float
    reach: float
    """A gap gives way to a better one that follows within this many seconds."""
    shortest: float
    """Seconds between two boundaries, at least."""
    usual: float | None = None
    """The length of a chapter, in seconds, that the threshold is meant for."""
    give: float = 0.0
    firm: float = 0.0
    """How far, in logits, the threshold may fall where chapters run longer, and rise where shorter."""


class Scorer(Protocol[State]):
    """Rates gaps, for many streams at once."""

    @property
    def fingerprint(self) -> str:
        """Differs between any two scorers that cannot load each other's states."""

    @property
    def lookahead(self) -> int:
        """The most units that it looks at from a gap on. A gap that has them does not wait out the delay."""

    @property
    def languages(self) -> Sequence[str] | None:
        """The languages that it serves, or None for any."""

    def tuning(self, profile: Profile, granularity: Granularity) -> Tuning: ...

    def new_state(self) -> State: ...

    def rate(self, jobs: Sequence[Job[State]]) -> Ratings:
        """Take in each job's units, rate its gaps, and forget what later gaps will not need."""

    def embed(self, units: Sequence[Unit]) -> Vectors | None:
        """What each unit says, for comparing any two texts. None from a scorer that cannot tell."""

    def dump(self, state: State) -> bytes: ...

    def load(self, data: bytes) -> State: ...


def peek(scorer: Scorer[State], jobs: Sequence[Job[State]]) -> Ratings:
    """Rate gaps with no side effect: each job's state stays as it was."""
    return scorer.rate([job._replace(state=scorer.load(scorer.dump(job.state))) for job in jobs])
