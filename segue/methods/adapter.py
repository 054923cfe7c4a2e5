"""A small segment encoder that each stream trains for itself with InfoNCE, as it runs.

It centres a shared encoder's vectors on the stream's own mean, and weighs each of their dimensions. A span's
vector is the unit-length sum of its parts. Whenever a passage is complete, one gradient step draws spans
from the sliding buffer, and moves each towards a passage of its own and away from those outside it.

A unit's output depends, bit for bit, on it and its stream's earlier units alone. So the weights change only
between passages, and every matrix product has one shape for every stream.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from segue.engine.scorer import Floats
from segue.engine.vectors import lengths
from segue.schemas import BadSnapshot

PASSAGE_WORDS = 24
BUFFER_PASSAGES = 48
LEAST_PASSAGES = 12
SPANS_IN_A_STEP = 16
SPAN_PASSAGES = (3, 12)
TEMPERATURE = 0.2
RATE = 1.0
# The weights fall back towards one, so that they follow the stream and cannot run away.
DECAY = 0.01
# The mean starts as this many units of nothing, and remembers about this many.
MEAN_UNITS = (8.0, 400.0)
# Units count almost alike in the mean, which puts it near the "yeah" and "okay" that say nothing of a topic.
MEAN_LENGTH_POWER = 0.15

_DRAWS = 32
_STREAMS_IN_A_STEP = 8


@dataclass(slots=True)
class AdapterState:
    """What one stream has learnt: 24 KB at most, for vectors of 384."""

    weights: Floats
    mean: Floats
    sums: Floats
    """The unfinished passage's vectors: summed by words for the buffer, and almost evenly for the mean."""
    buffer: NDArray[np.int8]
    """The latest passages, oldest first."""
    passage_words: int = 0
    passage_weight: float = 0.0
    mean_weight: float = MEAN_UNITS[0]
    passages: int = 0

    @classmethod
    def new(cls, width: int) -> "AdapterState":
        zeros = np.zeros((3, width), np.float32)
        return cls(np.ones(width, np.float32), zeros[0], zeros[1:], np.zeros((0, width), np.int8))

    def dump(self) -> bytes:
        floats = np.vstack([self.weights, self.mean, self.sums]).tobytes()
        counts = self.passage_words, self.passage_weight, self.mean_weight, self.passages
        return msgspec.msgpack.encode((floats, self.buffer.tobytes(), counts))

    @classmethod
    def load(cls, data: bytes) -> "AdapterState":
        try:
            stored = msgspec.msgpack.decode(data, type=tuple[bytes, bytes, tuple[int, float, float, int]])
            floats = np.frombuffer(stored[0], np.float32).reshape(4, -1)
            buffer = np.frombuffer(stored[1], np.int8).reshape(-1, floats.shape[1])
        except (msgspec.DecodeError, ValueError) as error:
            raise BadSnapshot(f"the snapshot's adapter is damaged: {error}") from error
        return cls(floats[0], floats[1], floats[2:], buffer, *stored[2])


class Feed(NamedTuple):
    """One stream's new units."""

    state: AdapterState
    vectors: Floats
    """[unit, width], each of length one at most."""
    words: Sequence[int]


def adapt(feeds: Sequence[Feed], learn: bool = True, centre: bool = True) -> list[Floats]:
    """Each stream's vectors, as its adapter saw them on arrival. They are not of unit length."""
    outputs = [np.empty_like(feed.vectors) for feed in feeds]
    going = [(feed, output, 0) for feed, output in zip(feeds, outputs, strict=True) if len(output)]
    while going:
        learners, unfinished = [], []
        for feed, output, first in going:
            state = feed.state
            mean, passages = state.mean if centre else 0, state.passages
            end = _read_passage(feed, first)
            output[first:end] = (feed.vectors[first:end] - mean) * state.weights
            if learn and state.passages > passages and len(state.buffer) >= LEAST_PASSAGES:
                learners.append(state)
            if end < len(output):
                unfinished.append((feed, output, end))
        for first in range(0, len(learners), _STREAMS_IN_A_STEP):
            _step(learners[first : first + _STREAMS_IN_A_STEP])
        going = unfinished
    return outputs


def draw_spans(passages: int, draw: int) -> tuple[Floats, Floats]:
    """[span, buffer position] marks: each span's passages less one, and that one, its positive."""
    inside, positive = _spans(passages, draw % _DRAWS)
    return inside.astype(np.float32), positive.astype(np.float32)


def info_nce_gradient(passages: Floats, weights: Floats, spans: Floats, positives: Floats) -> Floats:
    """The gradient of InfoNCE by `weights`, for each stream. Rows of `passages` that are zero are absent."""
    sizes = lengths(encoded := passages * weights[:, None])
    encoded /= sizes
    span_sizes = lengths(summaries := spans @ encoded)
    summaries /= span_sizes
    candidates = np.maximum((1 - spans) * np.any(passages, axis=2, keepdims=True).mT, positives)
    odds = np.exp(summaries @ encoded.mT / TEMPERATURE) * candidates
    by_logit = (odds / odds.sum(axis=2, keepdims=True) - positives) / (TEMPERATURE * spans.shape[1])
    by_summary = _through_scaling(by_logit @ encoded, summaries, span_sizes)
    by_encoded = _through_scaling(by_logit.mT @ summaries + spans.mT @ by_summary, encoded, sizes)
    gradient: Floats = (by_encoded * passages).sum(axis=1)
    return gradient


def _read_passage(feed: Feed, first: int) -> int:
    """Take in units from `first` until a passage is complete or they run out. Returns where it stopped."""
    state = feed.state
    for unit in range(first, len(feed.words)):
        words = feed.words[unit]
        weight = words**MEAN_LENGTH_POWER
        state.sums = state.sums + np.array([[words], [weight]], np.float32) * feed.vectors[unit]
        state.passage_words += words
        state.passage_weight += weight
        if state.passage_words >= PASSAGE_WORDS:
            _close_passage(state)
            return unit + 1
    return len(feed.words)


def _close_passage(state: AdapterState) -> None:
    passage, for_mean = state.sums
    # Values of a unit vector seldom pass four times their usual size.
    levels = np.rint(passage * (32 * len(passage) ** 0.5 / state.passage_words)).clip(-127, 127)
    state.buffer = np.concatenate([state.buffer[1 - BUFFER_PASSAGES :], levels[None].astype(np.int8)])
    state.mean_weight = max(
        min(state.mean_weight + state.passage_weight, MEAN_UNITS[1]), state.passage_weight
    )
    state.mean = state.mean + (for_mean - state.mean * state.passage_weight) / state.mean_weight
    state.sums = np.zeros_like(state.sums)
    state.passage_words, state.passage_weight = 0, 0.0
    state.passages += 1


def _step(states: Sequence[AdapterState]) -> None:
    weights = np.stack([state.weights for state in states])
    passages = np.zeros((len(states), BUFFER_PASSAGES, weights.shape[1]), np.float32)
    for rows, state in zip(passages, states, strict=True):
        filled = rows[: len(state.buffer)]
        filled[:] = state.buffer
        filled -= filled.mean(axis=0)
    spans, positives = zip(*(draw_spans(len(state.buffer), state.passages) for state in states), strict=True)
    gradient = info_nce_gradient(passages, weights, np.stack(spans), np.stack(positives))
    # Speech that repeats itself leaves almost nothing after centring, and so a huge gradient.
    gradient /= np.maximum(lengths(gradient), 1)
    for state, learnt in zip(states, weights - RATE * gradient - DECAY * (weights - 1), strict=True):
        state.weights = learnt.copy()


@lru_cache(maxsize=BUFFER_PASSAGES * _DRAWS)
def _spans(passages: int, draw: int) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    rng, positions = np.random.default_rng([passages, draw]), np.arange(BUFFER_PASSAGES)
    widths = rng.integers(SPAN_PASSAGES[0], min(SPAN_PASSAGES[1], passages // 2) + 1, (SPANS_IN_A_STEP, 1))
    starts = rng.integers(passages - widths + 1)
    positive = positions == starts + rng.integers(widths)
    return (positions >= starts) & (positions < starts + widths) & ~positive, positive


def _through_scaling(gradient: Floats, scaled: Floats, sizes: Floats) -> Floats:
    """Carry a gradient back through the scaling of vectors to unit length."""
    before: Floats = (gradient - scaled * (gradient * scaled).sum(axis=-1, keepdims=True)) / sizes
    return before
