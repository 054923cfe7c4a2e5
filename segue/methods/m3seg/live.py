"""M3Seg on a running stream: an adapter as the segment encoder, and a gap scored once its lookahead is in."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from segue.engine.scorer import Floats, Head, Job, Ratings, Tuning
from segue.engine.transcript.units import Unit
from segue.engine.vectors import sigmoid, unit_length
from segue.methods.adapter import AdapterState, Feed, adapt
from segue.methods.m3seg.mig import COARSENESS, mig, paper_tuning
from segue.schemas import BadSnapshot
from segue.schemas.inputs import Granularity, Profile

LOOKAHEAD_UNITS = 32
RIVALS = 12
LEAST_WORDS_BEFORE = 20
LEAST_WORDS_AFTER = 6
# A gap is measured against this share of the stream's usual product, which starts from a typical value.
RELATIVE_SHARE = 0.5
TYPICAL_PRODUCT = 0.1
USUAL_WORDS = (100, 4000)
STEEPNESS = 10.0


class Pace(NamedTuple):
    """How fast a kind of speech moves on."""

    words_before: float
    """The region before a gap fades by 1/e over this many words."""
    words_after: int
    least_gap: float
    reach: float
    shortest: float


PACES: dict[Profile, Pace] = {
    "news": Pace(100, 80, 0.05, 10, 15),
    "auto": Pace(300, 160, 0.10, 12, 45),
    "podcast": Pace(300, 160, 0.16, 12, 90),
    "meeting": Pace(600, 160, 0.10, 12, 90),
}


class Sentences(NamedTuple):
    """A frozen encoder. A unit's vector is of length one, and does not depend on the others of a call."""

    name: str
    width: int
    languages: Sequence[str] | None
    embed: Callable[[Sequence[Unit]], Floats]


@dataclass(slots=True)
class State:
    adapter: AdapterState
    past: Floats
    """The region before the first of `vectors`."""
    vectors: NDArray[np.float16]
    """The adapted vectors of the units from `first_unit` on."""
    words: list[int] = field(default_factory=list)
    first_unit: int = 0
    past_words: int = 0
    usual: float = TYPICAL_PRODUCT
    """The running mean of the product at the gaps so far."""


_Stored = tuple[bytes, bytes, bytes, list[int], int, int, float]


class LiveScorer:
    """`literal` is equation 2 and δ as they stand; otherwise the offsets are all the earlier gaps."""

    lookahead = LOOKAHEAD_UNITS

    def __init__(self, sentences: Sentences, literal: bool, learn: bool) -> None:
        self.fingerprint = f"m3seg live 1 {sentences.name} {literal} {learn}"
        self.languages = sentences.languages
        self._sentences, self._literal, self._learn = sentences, literal, learn

    def tuning(self, profile: Profile, granularity: Granularity) -> Tuning:
        if self._literal:
            return paper_tuning(granularity)
        pace, scale = PACES[profile], COARSENESS[granularity]
        threshold = _confidence(np.array(pace.least_gap + 0.07 * math.log2(scale), np.float32))
        return Tuning(float(threshold), pace.reach, pace.shortest * scale)

    def new_state(self) -> State:
        width = self._sentences.width
        return State(AdapterState.new(width), np.zeros(width, np.float32), np.zeros((0, width), np.float16))

    def rate(self, jobs: Sequence[Job[State]]) -> Ratings:
        self._take_in([job for job in jobs if job.units])
        ahead = np.full((sum(len(job.horizons) for job in jobs), RIVALS), -np.inf, np.float32)
        row = 0
        for job in jobs:
            if job.horizons:
                self._rate_gaps(job, ahead[row : row + len(job.horizons)])
                row += len(job.horizons)
        return Ratings(Head(ahead[:, 0].clip(0, 1) if self._literal else _confidence(ahead[:, 0]), ahead))

    def embed(self, units: Sequence[Unit]) -> None:
        return None

    def dump(self, state: State) -> bytes:
        arrays = state.adapter.dump(), state.past.tobytes(), state.vectors.tobytes()
        return msgspec.msgpack.encode((*arrays, state.words, state.first_unit, state.past_words, state.usual))

    def load(self, data: bytes) -> State:
        try:
            adapter, past, vectors, words, first_unit, past_words, usual = msgspec.msgpack.decode(
                data, type=_Stored
            )
            return State(
                AdapterState.load(adapter),
                np.frombuffer(past, np.float32),
                np.frombuffer(vectors, np.float16).reshape(len(words), self._sentences.width),
                words,
                first_unit,
                past_words,
                usual,
            )
        except (msgspec.DecodeError, ValueError) as error:
            raise BadSnapshot(f"the snapshot's M3Seg state is damaged: {error}") from error

    def _take_in(self, jobs: Sequence[Job[State]]) -> None:
        if not jobs:
            return
        vectors = self._sentences.embed([unit for job in jobs for unit in job.units])
        shares = np.split(vectors, np.cumsum([len(job.units) for job in jobs[:-1]], dtype=np.intp))
        feeds = [
            Feed(job.state.adapter, share, [unit.words for unit in job.units])
            for job, share in zip(jobs, shares, strict=True)
        ]
        for job, feed, adapted in zip(jobs, feeds, adapt(feeds, self._learn, not self._literal), strict=True):
            job.state.vectors = np.concatenate([job.state.vectors, adapted.astype(np.float16)])
            job.state.words += feed.words

    def _rate_gaps(self, job: Job[State], ahead: Floats) -> None:
        state, pace = job.state, PACES[job.options.profile]
        parts = state.vectors.astype(np.float32)
        if not self._literal:
            parts *= np.array(state.words, np.float32)[:, None]
        pasts = np.empty((len(parts) + 1, parts.shape[1]), np.float32)
        pasts[0] = state.past
        for unit, words in enumerate(state.words):
            pasts[unit + 1] = (
                pasts[unit] * (1.0 if self._literal else math.exp(-words / pace.words_before)) + parts[unit]
            )
        before, heard = unit_length(pasts), np.cumsum([state.past_words, *state.words])

        def products(first: int, end: int, count: int) -> Floats:
            """For cuts at `first` and after it: the region before the cut, times the one from it to `end`."""
            after = unit_length(parts[first:end][::-1].cumsum(axis=0)[::-1][:count])
            dots: Floats = (before[first : first + len(after)] * after).sum(axis=1)
            return dots

        for row, horizon in enumerate(job.horizons):
            gap, end = job.first_gap + row - state.first_unit, horizon - state.first_unit
            if self._literal:
                if gap + state.first_unit >= 2 and end - gap >= 2:
                    ahead[row, :1] = mig(*products(gap - 1, end, 3)[:, None])
                continue
            end = min(end, int(heard.searchsorted(heard[gap] + pace.words_after)))
            count = min(RIVALS, int(heard.searchsorted(heard[end] - LEAST_WORDS_AFTER, "right")) - gap)
            if heard[gap] >= LEAST_WORDS_BEFORE and count > 0:
                dots = products(gap, end, count)
                ahead[row, :count] = RELATIVE_SHARE * state.usual - dots
                memory = min(int(heard[gap + 1]) + USUAL_WORDS[0], USUAL_WORDS[1])
                state.usual += (float(dots[0]) - state.usual) * state.words[gap] / memory
        # The last unit stays: it is the offset of -1 for the next gap.
        state.past, state.past_words = pasts[gap].copy(), int(heard[gap])
        state.vectors, state.words = state.vectors[gap:].copy(), state.words[gap:]
        state.first_unit += gap


def _confidence(gaps: Floats) -> Floats:
    return sigmoid((gaps - np.float32(PACES["auto"].least_gap)) * np.float32(STEEPNESS))
