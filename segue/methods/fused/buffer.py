"""The sliding buffer: one row for each unit, held at the precision of a snapshot."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from segue.methods.fused import features
from segue.methods.fused.config import LOCAL_WIDTH, TOPIC_WIDTH
from segue.methods.fused.features import KEYS, LEAD_IN, PAST, Indices

ROW = np.dtype(
    [
        ("topic", np.int8, TOPIC_WIDTH),
        ("local", np.int8, LOCAL_WIDTH),
        ("keys", "<u2", KEYS),
        ("distances", np.uint8, KEYS),
        ("screen", "<f2"),
        ("words", np.uint8),
        ("content", np.uint8),
        ("profile", np.uint8),
        ("opens", np.uint8),
    ]
)

# Longer than nearly any sentence.
WALL_UNITS = 6

Table = NDArray[np.void]


def quantised(values: NDArray[Any], steps: int) -> NDArray[np.int8]:
    levels: NDArray[np.int8] = np.rint(values * steps).clip(-127, 127).astype(np.int8)
    return levels


def judge_inputs(table: Table, windows: Indices) -> dict[str, NDArray[Any]]:
    window = table.take(windows)
    rated = window[:, PAST - LEAD_IN :]
    return {
        "topics": window["topic"].astype(np.float32),
        "local": rated["local"].astype(np.float32),
        "words": window["words"].astype(np.float32),
        "content": window["content"].astype(np.float32),
        "links": features.link_matrix(rated["keys"], rated["distances"]),
    }


def in_wall(table: Table, firsts: Indices, rows: Indices) -> NDArray[np.bool_]:
    """Whether each row is in a wall of text: a run of units with no sentence end, pause or turn."""
    recent = np.maximum(rows[:, None] - np.arange(WALL_UNITS), firsts[:, None])
    walled: NDArray[np.bool_] = table["opens"][recent].sum(axis=1) == 0
    return walled


def runs(starts: Indices, lengths: Indices) -> Indices:
    """The ranges `start, ..., start + length - 1`, end to end."""
    ends = lengths.cumsum()
    rows: Indices = np.arange(ends[-1]) + (starts - ends + lengths).repeat(lengths)
    return rows
