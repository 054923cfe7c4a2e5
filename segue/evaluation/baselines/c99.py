"""C99 (Choi, 2000), on word counts and on LSA (Choi, Wiemer-Hastings and Moore, 2001)."""

from bisect import insort
from itertools import pairwise, product

import numpy as np
from numpy.typing import NDArray
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.metrics.pairwise import cosine_similarity

from segue.evaluation.baselines.blocks import BLOCK_WORDS, Blocks, Task
from segue.evaluation.baselines.counts import counter, passages

MASK_RADIUS = 5
LSA_DIMENSIONS = 200
# The matrices grow with the square of this, so a longer document gets longer blocks.
MOST_BLOCKS = 2000

Matrix = NDArray[np.float64]


def on_words(task: Task) -> list[list[int]]:
    words = counter(passages(Task(task.documents, None, None)))
    return [
        [blocks.offsets[cut] for cut in c99(cosine_similarity(words.transform(blocks.texts)), count)]
        for blocks, count in _work(task)
    ]


def on_lsa(task: Task) -> list[list[int]]:
    texts = passages(task)
    words = counter(texts)
    weights = TfidfTransformer(sublinear_tf=True)
    matrix = weights.fit_transform(words.transform(texts))
    lsa = TruncatedSVD(min(LSA_DIMENSIONS, *matrix.shape), random_state=0).fit(matrix)
    found = []
    for blocks, count in _work(task):
        vectors = lsa.transform(weights.transform(words.transform(blocks.texts)))
        found.append([blocks.offsets[cut] for cut in c99(cosine_similarity(vectors), count)])
    return found


def c99(similarity: Matrix, count: int) -> list[int]:
    """Split `count` times, each time where the density of ranks inside the segments rises most."""
    sums = np.pad(local_ranks(similarity).cumsum(axis=0).cumsum(axis=1), ((1, 0), (1, 0)))

    def inside(first: NDArray[np.intp] | int, end: NDArray[np.intp] | int) -> Matrix:
        return np.asarray(sums[end, end] - sums[first, end] - sums[end, first] + sums[first, first])

    edges = [0, len(similarity)]
    for _ in range(min(count, len(similarity) - 1)):
        total = sum(float(inside(first, end)) for first, end in pairwise(edges))
        area = sum((end - first) ** 2 for first, end in pairwise(edges))
        densities = np.full(len(similarity), -np.inf)
        for first, end in pairwise(edges):
            cuts = np.arange(first + 1, end)
            kept = total - inside(first, end) + inside(first, cuts) + inside(cuts, end)
            densities[cuts] = kept / (area - 2 * (cuts - first) * (end - cuts))
        insort(edges, int(densities.argmax()))
    return edges[1:-1]


def local_ranks(similarity: Matrix) -> Matrix:
    """For each cell, the share of the cells round it that are lower."""
    size = len(similarity)
    padded = np.pad(similarity, MASK_RADIUS, constant_values=np.nan)
    lower, neighbours = np.zeros((size, size)), np.full((size, size), -1)
    for row, column in product(range(2 * MASK_RADIUS + 1), repeat=2):
        shifted = padded[row : row + size, column : column + size]
        lower += shifted < similarity
        neighbours += ~np.isnan(shifted)
    ranks: Matrix = lower / np.maximum(neighbours, 1)
    return ranks


def _work(task: Task) -> list[tuple[Blocks, int]]:
    return [
        (
            Blocks.of(document, max(BLOCK_WORDS, document.offsets()[-1] // MOST_BLOCKS)),
            task.expected(document),
        )
        for document in task.documents
    ]
