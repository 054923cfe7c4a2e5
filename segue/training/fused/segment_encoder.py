"""Trains the segment encoder as M3Seg does: InfoNCE between a span and a unit that belongs to it."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from segue.methods.fused.config import TOPIC_WIDTH
from segue.methods.fused.features import Indices, mass
from segue.training.fused.dataset import Dataset
from segue.training.fused.networks import Reader

SPAN_UNITS = 7
SPANS_PER_TRANSCRIPT = 8
TRANSCRIPTS_PER_STEP = 48
TEMPERATURE = 0.1


def draw_spans(dataset: Dataset, rng: np.random.Generator) -> Indices:
    """Runs of units, several from each transcript: these are each other's hard negatives."""
    picks = rng.choice(len(dataset.chances), TRANSCRIPTS_PER_STEP, p=dataset.chances).repeat(
        SPANS_PER_TRANSCRIPT
    )
    firsts, ends = dataset.firsts[picks], dataset.ends[picks]
    starts = rng.integers(firsts, np.maximum(firsts + 1, ends - SPAN_UNITS))
    spans: Indices = np.minimum(starts[:, None] + np.arange(SPAN_UNITS), ends[:, None] - 1)
    return rng.permuted(spans, axis=1)


def info_nce(topics: Tensor, weights: Tensor) -> Tensor:
    """Each span's first unit against the pooled rest. A unit with little content counts for little."""
    spans = functional.normalize((topics[:, 1:] * weights[:, 1:, None]).sum(1), dim=-1)
    losses = functional.cross_entropy(
        topics[:, 0] @ spans.T / TEMPERATURE, torch.arange(len(spans)), reduction="none"
    )
    return (losses * weights[:, 0]).sum() / weights[:, 0].sum()


def span_weights(dataset: Dataset, spans: Indices) -> Tensor:
    return mass(torch.from_numpy(dataset.words[spans]), torch.from_numpy(dataset.content[spans]))


def principal_axes(dataset: Dataset, rng: np.random.Generator) -> tuple[Tensor, Tensor]:
    """The mean of the units that have content, and the axes along which they vary most."""
    rows = np.concatenate([draw_spans(dataset, rng).ravel() for _ in range(20)])
    vectors = torch.from_numpy(dataset.vectors[rows[dataset.content[rows] >= 2]]).float()
    return vectors.mean(0), torch.linalg.eigh(vectors.T.cov())[1][:, -TOPIC_WIDTH:].T


def train_segment_encoder(reader: Reader, dataset: Dataset, steps: int, rng: np.random.Generator) -> None:
    """Start from the principal axes, and leave the projection frozen."""
    mean, axes = principal_axes(dataset, rng)
    with torch.no_grad():
        reader.topic.weight.copy_(axes)
        reader.topic.bias.copy_(-axes @ mean)
    optimiser = torch.optim.Adam(reader.topic.parameters(), lr=0.001)
    for _ in range(steps):
        spans = draw_spans(dataset, rng)
        topics = reader.project(torch.from_numpy(dataset.vectors[spans]).float())
        optimiser.zero_grad()
        torch.autograd.backward(info_nce(topics, span_weights(dataset, spans)))
        optimiser.step()
    reader.topic.requires_grad_(False)
