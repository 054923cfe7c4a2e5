"""The two small networks: one weighs terms, and one rates phrases."""

import random
from collections import Counter
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from segue.engine.annotate.titles.model import Floats, Network
from segue.engine.annotate.titles.phrases import CONTEXT, MOST_CONTENT_WORDS, MOST_WORDS, SIGNS
from segue.training.titles.examples import Example
from segue.training.titles.words import FEATURES

DIMENSIONS = 10
HIDDEN = 24
BATCH = 128
# Chosen on the dev splits: left alone, the network plays safe with two or three words.
LENGTH_BONUS = 0.25
NEVER = -1e4


def term_weights(features: Floats, topics: Sequence[tuple[Counter[int], set[int], float]]) -> Floats:
    """Fit each row's weight, so that weight times uses ranks a topic's title words first.

    A topic is the uses of each row, the rows in its title, and how much it counts.
    """
    rows = torch.tensor([row for uses, _, _ in topics for row in uses])
    counts = torch.tensor([float(count) for uses, _, _ in topics for count in uses.values()])
    wanted = torch.tensor(
        [(row in title) * share / len(title) for uses, title, share in topics for row in uses]
    )
    owners = torch.tensor([number for number, (uses, _, _) in enumerate(topics) for _ in uses])
    table = torch.from_numpy(features)
    network = nn.Sequential(nn.Linear(FEATURES, 16), nn.Tanh(), nn.Linear(16, 1))
    optimiser = torch.optim.AdamW(network.parameters(), 0.02, weight_decay=0.1)
    for _ in range(120):
        scores = network(table)[:, 0].exp().index_select(0, rows) * counts
        shares = scores / torch.zeros(len(topics)).index_add(0, owners, scores).index_select(0, owners)
        optimiser.zero_grad()
        (-(wanted * shares.log()).sum() / len(topics)).backward()
        optimiser.step()
    weights: Floats = network(table)[:, 0].detach().exp().numpy()
    # With no ceiling, one corpus's favourite words would outrank any amount of repetition.
    return np.asarray(np.minimum(weights / np.percentile(weights, 95), 1), np.float32)


class PhraseRater(nn.Module):
    """A word's vector comes from its statistics, which all languages share. Common words add their own."""

    def __init__(self, features: Floats, common: Sequence[bool]) -> None:
        super().__init__()
        self.features = torch.from_numpy(features)
        self.common = torch.tensor(common).nonzero()[:, 0]
        self.describe = nn.Sequential(nn.Linear(FEATURES, 24), nn.Tanh(), nn.Linear(24, DIMENSIONS))
        self.own = nn.Parameter(torch.zeros(len(self.common), DIMENSIONS))
        self.context = nn.Linear(len(CONTEXT) * DIMENSIONS, HIDDEN, bias=False)
        self.evidence = nn.Linear(SIGNS, HIDDEN, bias=False)
        self.output = nn.Linear(HIDDEN, 3, bias=False)
        self.length = nn.Parameter(torch.zeros(MOST_WORDS))

    def vectors(self) -> Tensor:
        own = nn.functional.dropout1d(self.own, 0.3, self.training)
        vectors: Tensor = self.describe(self.features).index_add(0, self.common, own)
        return vectors

    def forward(self, context: Tensor, signs: Tensor, lengths: Tensor) -> Tensor:
        words = self.vectors().index_select(0, context.flatten()).view(*context.shape[:2], -1)
        first, inner, last = self.output((self.context(words) + self.evidence(signs)).relu()).unbind(-1)
        total = inner.cumsum(1)
        ends = nn.functional.pad(last + total, (0, MOST_CONTENT_WORDS - 1)).unfold(1, MOST_CONTENT_WORDS, 1)
        length = nn.functional.pad(self.length, (0, 1), value=NEVER).index_select(0, lengths.flatten())
        scores: Tensor = ends + (first + inner - total)[..., None] + length.view_as(ends)
        return scores

    def exported(self) -> Network:
        length = nn.functional.pad(self.length, (0, 1), value=-np.inf)
        parts = self.context.weight.T, self.evidence.weight.T, self.output.weight, length
        return Network(*(part.detach().contiguous().numpy() for part in parts))


def fit(rater: PhraseRater, examples: Sequence[Example], epochs: int) -> None:
    """Raise the expected worth of the chosen phrase."""
    ordered = sorted(examples, key=lambda example: len(example.context))
    batches = [padded(ordered[start : start + BATCH]) for start in range(0, len(ordered), BATCH)]
    optimiser = torch.optim.AdamW(rater.parameters(), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.01, epochs * len(batches) + 1, pct_start=0.1)
    rng = random.Random(0)
    for _ in range(epochs):
        for context, signs, lengths, worth, weights in rng.sample(batches, len(batches)):
            chances = rater(context, signs, lengths).flatten(1).log_softmax(1)
            expected = (chances.exp() * worth).sum(1)
            # Expected worth alone settles early on one habit, so the best phrases also pull.
            best = worth.max(1).values
            target = (worth / (best[:, None] + 1e-6)) ** 6
            pull = best * (target * chances).sum(1) / (target.sum(1) + 1e-6)
            optimiser.zero_grad()
            (-(weights * (expected + 0.1 * pull)).mean()).backward()
            optimiser.step()
            schedule.step()
    rater.eval()
    with torch.no_grad():
        rater.length.add_(LENGTH_BONUS * torch.arange(MOST_WORDS))


def padded(examples: Sequence[Example]) -> tuple[Tensor, Tensor, Tensor, Tensor, Tensor]:
    def stack(arrays: Sequence[np.ndarray], padding: int = 0) -> Tensor:
        return pad_sequence([torch.from_numpy(array) for array in arrays], True, padding)

    context, signs, lengths, worth, weights = zip(*examples, strict=True)
    # Near a text's end the engine repeats the last phrase, where the padded sum would run on past it.
    following = np.arange(MOST_CONTENT_WORDS)
    inside = [np.arange(len(array))[:, None] + following < len(array) for array in lengths]
    return (
        stack(context),
        stack(signs),
        stack(
            [np.where(mask, array, MOST_WORDS) for mask, array in zip(inside, lengths, strict=True)],
            MOST_WORDS,
        ),
        stack([mask * array for mask, array in zip(inside, worth, strict=True)]).flatten(1),
        torch.tensor(weights),
    )
