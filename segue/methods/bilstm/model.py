"""A trained BiLSTM's folder, and its two directions on onnxruntime."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

import msgspec
import numpy as np
from xxhash import xxh3_64

from segue.engine.scorer import Floats
from segue.methods.bilstm import lexicon
from segue.models.folders import Header, read_config
from segue.models.runtime import Network
from segue.schemas import BadModel, BadOptions

Head = Literal["fsig", "smin"]
DIRECTIONS = ("forward", "backward")

# Larger batches spill out of the processor's cache, and longer ones take memory for nothing.
_MOST_ROWS = 64
_MOST_STEPS = 512


class Calibration(msgspec.Struct, frozen=True):
    offset: float = 0.0
    """Confidence is 1 - sigmoid(d + offset). For `smin`, this stands for the softmin's denominator."""
    threshold: float = 0.5


class Config(Header, kw_only=True):
    method: str = "bilstm"
    language: str
    size: int
    heads: dict[Head, Calibration]


def network_path(folder: Path, head: str, direction: str) -> Path:
    return folder / f"{head}-{direction}.onnx"


class Reading(NamedTuple):
    """Words for an LSTM to read, in the order that it reads them."""

    rows: Sequence[int]
    stops: Sequence[int]
    """The steps after which its context is wanted."""


class Direction:
    """One LSTM and the projection (equations 1 to 4), over many sequences at once."""

    def __init__(self, path: Path, words: lexicon.Lexicon, size: int, device: str) -> None:
        self._network = Network(path, device)
        self._lexicon = words
        self._size = size

    def read(self, readings: Sequence[Reading], states: Floats) -> Floats:
        """The contexts at all stops, in order. It advances `states`, [reading, h or c, size], in place."""
        lengths = np.array([len(reading.rows) for reading in readings], np.int32)
        counts = np.array([len(reading.stops) for reading in readings], np.intp)
        steps = np.array([step for reading in readings for step in reading.stops], np.int64)
        owners = np.repeat(np.arange(len(readings)), counts)
        contexts = np.empty((len(steps), self._size), np.float32)
        columns, firsts = np.empty(len(readings), np.int64), counts.cumsum() - counts
        for batch in _similar_lengths(lengths):
            columns[batch] = np.arange(len(batch))
            rows = np.zeros((lengths[batch[0]], len(batch)), np.intp)
            for column, reading in enumerate(batch.tolist()):
                rows[: lengths[reading], column] = readings[reading].rows
            ends = counts[batch].cumsum()
            wanted = np.arange(ends[-1]) + np.repeat(firsts[batch] + counts[batch] - ends, counts[batch])
            for done in range(0, len(rows), _MOST_STEPS):
                now = wanted[(steps[wanted] >= done) & (steps[wanted] < done + _MOST_STEPS)]
                going = batch[lengths[batch] > done]
                contexts[now], states[going, 0], states[going, 1], _ = self._network(
                    vectors=self._lexicon.vectors(rows[done : done + _MOST_STEPS, : len(going)]),
                    lengths=np.minimum(lengths[going] - done, _MOST_STEPS),
                    hidden=states[None, going, 0],
                    cell=states[None, going, 1],
                    stops=(steps[now] - done) * len(going) + columns[owners[now]],
                )
        return contexts

    def activations(self, rows: Sequence[int]) -> Floats:
        """The LSTM's output after each word, from a fresh state."""
        blank = np.zeros((1, 1, self._size), np.float32)
        return self._network(
            vectors=self._lexicon.vectors(rows)[:, None],
            lengths=np.array([len(rows)], np.int32),
            hidden=blank,
            cell=blank,
            stops=np.zeros(0, np.int64),
        )[3]


def _similar_lengths(lengths: np.ndarray) -> Iterator[np.ndarray]:
    """Batches of readings, longest first, in which little is padding. Empty readings are left out."""
    order = np.argsort(-lengths, kind="stable")
    falling = -lengths[order]
    first, count = 0, int(np.count_nonzero(lengths))
    while first < count:
        similar = int(np.searchsorted(falling, falling[first] * 0.75 + 2, side="right"))
        end = min(first + _MOST_ROWS, similar, count)
        yield order[first:end]
        first = end


class Model:
    """One head of the model in a folder."""

    def __init__(self, folder: Path, head: str | None = None, device: str = "cpu") -> None:
        self.config = read_config(folder, "bilstm", Config)
        heads: dict[str, Calibration] = dict(sorted(self.config.heads.items()))
        self.head = head or next(iter(heads), "fsig")
        if self.head not in heads:
            raise BadOptions(f"this bilstm model has no variant '{self.head}': it has {', '.join(heads)}")
        self.calibration = heads[self.head]
        self.lexicon = lexicon.Lexicon.read(folder)
        paths = [network_path(folder, self.head, direction) for direction in DIRECTIONS]
        self.forward, self.backward = (
            Direction(path, self.lexicon, self.config.size, device) for path in paths
        )
        try:
            self.digest = xxh3_64(
                b"".join(path.read_bytes() for path in [*paths, folder / lexicon.FILE])
            ).hexdigest()
        except OSError as error:
            raise BadModel(f"cannot read the model in {folder}: {error}") from error
