"""Rates a gap by the dot product of the forward and backward contexts of the last word before it."""

import sys
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import msgspec
import numpy as np

from segue.engine.scorer import Floats, Head, Job, Ratings, Tuning
from segue.engine.transcript.units import Unit
from segue.engine.vectors import sigmoid
from segue.methods.bilstm.model import Model, Reading
from segue.schemas import BadSnapshot
from segue.schemas.inputs import Granularity, Profile

LOOKAHEAD_UNITS = 24
# Live, a lookahead stops at the first multiple of this many content words that leaves it as many. So the
# backward LSTM reads a word twice or so, and not once for each gap.
STRIDE_WORDS = 32
# A gap is compared with this many that follow it, at most.
RIVALS = 16
# Live, a gap inside a sentence counts as this much more similar, if the feed marked a sentence this recently.
MID_SENTENCE_HANDICAP = 2.0
SENTENCE_UNITS = 3

# (a factor on the odds of the model's threshold, reach, shortest). The threshold suits written articles;
# talk never turns as sharply as they do, and its topics last longer.
_PROFILES: dict[Profile, tuple[float, float, float]] = {
    "news": (1.0, 10.0, 16.0),
    "auto": (0.5, 15.0, 20.0),
    "podcast": (0.08, 30.0, 120.0),
    "meeting": (0.05, 30.0, 120.0),
}
_GRANULARITIES: dict[Granularity, float] = {"coarse": 2.0, "normal": 1.0, "fine": 0.5}


@dataclass(slots=True)
class State:
    lstm: Floats
    """The forward LSTM's h and c after the latest word. It is never reset."""
    contexts: Floats
    """The forward context at each gap from `first_gap` on, and last the one after the latest word."""
    first_gap: int = 0
    first_row: int = 0
    rows: list[int] = field(default_factory=list)
    """The content words from the last one before `first_gap` on."""
    edges: list[int] = field(default_factory=lambda: [0])
    """For each of `contexts`, how many of `rows` come before it."""
    depths: list[int] = field(default_factory=lambda: [SENTENCE_UNITS])
    """For the gap before `first_gap` and each one since, the units since a sentence opened."""
    last_pass: tuple[int, Floats] | None = None
    """Where the latest backward pass began, and its products. It only saves time, so no snapshot holds it."""


class _Pass(NamedTuple):
    """The backward LSTM's way from row `end` to the gap `first`, with a product for each gap on it."""

    state: State
    first: int
    end: int
    dots: Floats


_Stored = tuple[bytes, bytes, int, int, list[int], list[int], list[int]]


class BilstmScorer:
    """The forward state rolls on for ever; the backward LSTM starts afresh at each gap's horizon."""

    def __init__(self, model: Model, offline: bool) -> None:
        self.model = model
        self.fingerprint = f"bilstm 1 {model.digest}"
        self.lookahead = sys.maxsize if offline else LOOKAHEAD_UNITS
        self.languages = (model.config.language,)
        self._size, self._offline = model.config.size, offline
        self._handicap = np.float32(0 if offline else MID_SENTENCE_HANDICAP)

    def tuning(self, profile: Profile, granularity: Granularity) -> Tuning:
        leniency, reach, shortest = _PROFILES[profile]
        scale, threshold = _GRANULARITIES[granularity], self.model.calibration.threshold
        odds = threshold / (1 - threshold) * leniency * scale**1.5
        return Tuning(odds / (1 + odds), reach, shortest * scale)

    def new_state(self) -> State:
        return State(np.zeros((2, self._size), np.float32), np.zeros((1, self._size), np.float32))

    def rate(self, jobs: Sequence[Job[State]]) -> Ratings:
        self._roll_forward(jobs)
        for job in jobs:
            # A stream taken over from another model starts with units whose gaps are already decided.
            _forget(job.state, job.first_gap - job.state.first_gap)
        similarity = self._similarities(jobs)
        for job in jobs:
            _forget(job.state, len(job.horizons))
        ahead = -(similarity + np.float32(self.model.calibration.offset))
        # Equation 8. A gap with no words on one side has an infinite similarity, and so no confidence.
        return Ratings(Head(sigmoid(ahead[:, 0]), ahead))

    def embed(self, units: Sequence[Unit]) -> None:
        return None

    def dump(self, state: State) -> bytes:
        vectors = state.lstm.tobytes(), state.contexts.tobytes()
        return msgspec.msgpack.encode(
            (*vectors, state.first_gap, state.first_row, state.rows, state.edges, state.depths)
        )

    def load(self, data: bytes) -> State:
        try:
            lstm, contexts, first_gap, first_row, rows, edges, depths = msgspec.msgpack.decode(
                data, type=_Stored
            )
            return State(
                np.frombuffer(lstm, np.float32).reshape(2, self._size),
                np.frombuffer(contexts, np.float32).reshape(len(edges), self._size),
                first_gap,
                first_row,
                rows,
                edges,
                depths,
            )
        except (msgspec.DecodeError, ValueError) as error:
            raise BadSnapshot(f"the snapshot's LSTM state is damaged: {error}") from error

    def _roll_forward(self, jobs: Sequence[Job[State]]) -> None:
        fed = [job for job in jobs if job.units]
        if not fed:
            return
        readings, sources = [], []
        for job in fed:
            state, units = job.state, job.units
            known, stops, source = len(state.rows), [], list(range(len(state.edges)))
            for unit in units:
                if rows := self.model.lexicon.rows(unit.text):
                    state.rows += rows
                    stops.append(len(state.rows) - known - 1)
                state.edges.append(len(state.rows))
                state.depths.append(0 if unit.opens else min(state.depths[-1] + 1, SENTENCE_UNITS))
                # A unit of stop words leaves the context as it was.
                source.append(source[-1] + bool(rows))
            readings.append(Reading(state.rows[known:], stops))
            sources.append(source)
        states = np.stack([job.state.lstm for job in fed])
        contexts, first = self.model.forward.read(readings, states), 0
        for job, reading, source, lstm in zip(fed, readings, sources, states, strict=True):
            end = first + len(reading.stops)
            job.state.contexts = np.concatenate([job.state.contexts, contexts[first:end]])[source]
            job.state.lstm, first = lstm.copy(), end

    def _similarities(self, jobs: Sequence[Job[State]]) -> Floats:
        """Equation 5's dot product for each gap and its rivals, as seen from the gap's horizon."""
        passes: list[Floats] = [np.zeros(1, np.float32)]
        unread: list[_Pass] = []
        # For each gap: where its own product is, and how many of those that follow it may see.
        places: list[int] = []
        widths: list[int] = []
        products = 1
        for job in jobs:
            state = job.state
            edges, ends, gap = state.edges, self._ends(state, job.horizons), 0
            while gap < len(ends):
                end = ends[gap]
                if not 0 < edges[gap] < end:
                    places.append(0)
                    widths.append(0)
                    gap += 1
                    continue
                # Gaps whose lookaheads end at the same word share one backward pass.
                first, count = gap, bisect_left(edges, end) - gap
                while gap < len(ends) and edges[gap] < end == ends[gap]:
                    gap += 1
                places += range(products, products + gap - first)
                widths += range(count, count + first - gap, -1)
                products += count
                if state.last_pass is None or state.last_pass[0] != state.first_row + end:
                    state.last_pass = state.first_row + end, np.empty(count, np.float32)
                    unread.append(_Pass(state, first, end, state.last_pass[1]))
                passes.append(state.last_pass[1][-count:])
        if unread:
            self._read_backward(unread)
        dots = np.concatenate(passes)
        columns = np.arange(RIVALS)
        seen = dots.take(np.array(places, np.intp)[:, None] + columns, mode="clip")
        return np.where(columns < np.array(widths)[:, None], seen, np.float32(np.inf))

    def _read_backward(self, passes: Sequence[_Pass]) -> None:
        """Fill in each pass's products."""
        readings, before, depths = [], [], []
        for state, first, end, dots in passes:
            edges = state.edges[first : first + len(dots)]
            readings.append(Reading(state.rows[edges[0] - 1 : end][::-1], [end - edge for edge in edges]))
            before.append(state.contexts[first : first + len(dots)])
            depths += state.depths[first + 1 : first + 1 + len(dots)]
        after = self.model.backward.read(readings, np.zeros((len(readings), 2, self._size), np.float32))
        products = (np.concatenate(before) * after).sum(axis=1)
        products += self._handicap * (np.array(depths) % SENTENCE_UNITS > 0)
        for each in passes:
            each.dots[:], products = products[: len(each.dots)], products[len(each.dots) :]

    def _ends(self, state: State, horizons: Sequence[int]) -> list[int]:
        """Where in `state.rows` each gap's lookahead ends."""
        ends = [state.edges[horizon - state.first_gap] for horizon in horizons]
        if self._offline:
            return ends
        return [
            min(end, lookahead_end(state.first_row + edge) - state.first_row)
            for edge, end in zip(state.edges, ends, strict=False)
        ]


def lookahead_end(edge: int) -> int:
    """Where a live lookahead stops at the latest, for a gap after `edge` content words."""
    return edge + STRIDE_WORDS + -edge % STRIDE_WORDS


def _forget(state: State, gaps: int) -> None:
    if gaps:
        surplus = max(0, state.edges[gaps] - 1)
        del state.rows[:surplus], state.depths[:gaps]
        state.edges = [edge - surplus for edge in state.edges[gaps:]]
        state.contexts = state.contexts[gaps:].copy()
        state.first_gap += gaps
        state.first_row += surplus
