"""ruptures' kernel change point detection, with the cosine kernel."""

import numpy as np
from ruptures import KernelCPD

from segue.engine.scorer import Floats
from segue.evaluation.baselines.blocks import Task
from segue.evaluation.baselines.embedded import embedded_blocks

SHORTEST = 2
PENALTIES = (0.05, 20.0)


def kernel_cpd(vectors: Floats, penalty: float) -> list[int]:
    """The rows that start a new segment."""
    if len(vectors) < 2 * SHORTEST:
        return []
    ends = KernelCPD("cosine", min_size=SHORTEST).fit(vectors.astype(np.float64)).predict(pen=penalty)
    return [int(end) for end in ends[:-1]]


def change_points(task: Task) -> list[list[int]]:
    """One penalty for all documents: the one at which they have as many boundaries in all as are expected."""
    embedded = list(embedded_blocks(task))
    expected, (low, high) = sum(map(task.expected, task.documents)), PENALTIES
    for _ in range(10):
        penalty = (low * high) ** 0.5
        count = sum(len(kernel_cpd(vectors, penalty)) for _, vectors in embedded)
        low, high = (penalty, high) if count > expected else (low, penalty)
    return [[blocks.offsets[row] for row in kernel_cpd(vectors, high)] for blocks, vectors in embedded]
