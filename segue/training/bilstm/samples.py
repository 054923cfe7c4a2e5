"""Training samples: random articles in a row, with a topic change at each join."""

import random
from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from segue.methods.bilstm.model import Head

Sentence = TypeVar("Sentence")
Rows = Sequence[Sequence[int]]
"""An article: the lexicon's rows for each of its sentences."""

ARTICLES_IN_A_SAMPLE: dict[Head, tuple[int, int]] = {"smin": (2, 2), "fsig": (2, 4)}
BATCH = 16
SENTENCES = (2, 12)
# In their own order alone, an article's few gaps are learnt by heart, and any new one looks like a join.
SHUFFLED_SHARE = 0.6
# Most feeds offer gaps between sentences. The others miss a join by a few words, so its neighbours count too.
MID_SENTENCE_WEIGHT = 0.03
BLUR_WORDS = 2.0
LOOKAHEAD_WORDS = (32, 64)
WHOLE_SHARE = 0.15
LEAST_CONTEXT = 4
# Each sample swaps a share of its rarer words for unknown ones, the same one each time: cohesion survives
# that, but an article that was learnt by heart does not.
DISGUISED_SHARE = 0.25
COMMON_WORDS = 300


class Batch(NamedTuple):
    """Arrays of [word, sample]."""

    rows: NDArray[np.int64]
    targets: NDArray[np.float32]
    weights: NDArray[np.float32]
    """How much a word counts in the loss: not at all without some context on both sides."""
    horizons: int


class _Sample(NamedTuple):
    rows: list[int]
    article_ends: list[int]
    sentence_ends: list[int]


def excerpt(article: Sequence[Sentence], midway: float, rng: random.Random) -> list[Sentence]:
    """Some of an article's sentences."""
    count = rng.randint(*SENTENCES)
    first = rng.randint(0, max(0, len(article) - count // 2 - 2)) if rng.random() < midway else 0
    rest = list(article[first + 1 : first + count + 2])
    if rng.random() < SHUFFLED_SHARE:
        rng.shuffle(rest)
    return [article[first], *rest[: count - 1]]


def batches(
    articles: Sequence[Rows],
    head: Head,
    count: int,
    midway: float,
    rng: random.Random,
    spare: range | None = None,
) -> Iterator[Batch]:
    """`count` batches, each of samples of about one length, cut to the shortest so that none is padded.

    `spare` is the lexicon's rows for unknown words, to disguise words as.
    """
    samples = []
    for _ in range(count * BATCH):
        sample = _Sample([], [], [])
        for article in rng.sample(articles, min(len(articles), rng.randint(*ARTICLES_IN_A_SAMPLE[head]))):
            for sentence in excerpt(article, midway, rng):
                sample.rows.extend(sentence)
                sample.sentence_ends.append(len(sample.rows) - 1)
            sample.article_ends.append(len(sample.rows) - 1)
        samples.append(sample)
    samples.sort(key=lambda sample: len(sample.rows))
    for number in rng.sample(range(count), count):
        batch = _batch(samples[number * BATCH : (number + 1) * BATCH], rng)
        yield batch._replace(rows=_disguised(batch.rows, spare, rng)) if spare else batch


def _batch(samples: list[_Sample], rng: random.Random) -> Batch:
    shortest = len(samples[0].rows)
    horizons = 1 if rng.random() < WHOLE_SHARE else max(1, round(shortest / rng.uniform(*LOOKAHEAD_WORDS)))
    stretch = shortest // horizons
    words = np.arange(stretch * horizons)
    distances = np.stack([np.abs(words[:, None] - sample.article_ends[:-1]).min(1) for sample in samples], 1)
    ends = np.stack([np.isin(words, sample.sentence_ends) for sample in samples], 1)
    in_context = (words >= LEAST_CONTEXT) & (stretch - words % stretch > LEAST_CONTEXT)
    return Batch(
        np.array([sample.rows[: len(words)] for sample in samples]).T,
        np.where(ends, distances == 0, np.exp(-0.5 * (distances / BLUR_WORDS) ** 2)).astype(np.float32),
        (np.where(ends, 1, MID_SENTENCE_WEIGHT) * in_context[:, None]).astype(np.float32),
        horizons,
    )


def _disguised(rows: NDArray[np.int64], spare: range, rng: random.Random) -> NDArray[np.int64]:
    dice = np.random.default_rng(rng.getrandbits(32)).random((spare.stop, rows.shape[1]), np.float32)
    throws = np.take_along_axis(dice, rows, axis=0) / DISGUISED_SHARE
    swapped = spare.start + (throws * len(spare)).astype(np.int64) % len(spare)
    return np.where((throws < 1) & (rows >= COMMON_WORDS), swapped, rows)
