"""ADADELTA with early stopping, and a checkpoint after each round."""

import random
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor
from tqdm import tqdm

from segue.methods.bilstm.model import Head
from segue.training.bilstm.network import Bilstm, LstmState, flipped_sigmoid_loss, softmin_loss
from segue.training.bilstm.recipe import Recipe
from segue.training.bilstm.samples import Batch, Rows, batches
from segue.training.bilstm.vectors import SPARE_ROWS
from segue.training.checkpoints import Checkpoint

PATIENCE = 4
BATCHES_IN_A_ROUND = 100
VALIDATION_BATCHES = 40
AVERAGING = 0.993
# Most batches start from the last one's forward state, as a stream that has run for hours does.
FRESH_STATE_SHARE = 0.1

_LOSSES = {"fsig": flipped_sigmoid_loss, "smin": softmin_loss}


class Source(NamedTuple):
    """Articles of one language, and its frozen vectors."""

    table: Tensor
    articles: Sequence[Rows]


class _Best(torch.nn.Module):
    """The network of the round with the least validation loss."""

    loss: Tensor
    round: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.network = Bilstm().eval()
        self.register_buffer("loss", torch.tensor(torch.inf))
        self.register_buffer("round", torch.tensor(0))


class Fit:
    """Trains one head. A run that resumes from its checkpoint ends with the weights of one never stopped."""

    def __init__(self, head: Head, recipe: Recipe, folder: Path) -> None:
        torch.manual_seed(recipe.seed)
        self._head, self._recipe = head, recipe
        self._network = Bilstm().to(recipe.device)
        # The running mean of the weights is what gets judged and kept: it is far steadier than they are.
        self._mean = Bilstm().to(recipe.device).eval()
        self._mean.load_state_dict(self._network.state_dict())
        self._best = _Best()
        self._optimiser = torch.optim.Adadelta(self._network.parameters(), rho=0.95)
        self._checkpoint = Checkpoint(folder / head, head)

    def run(self, sources: Sequence[Source], validation: Source) -> Bilstm:
        """Train on all sources alike, until the validation loss has stopped falling."""
        recipe, best = self._recipe, self._best
        parts = {"network": self._network, "mean": self._mean, "best": best}
        done = self._checkpoint.resume(parts, self._optimiser)
        size = min(BATCHES_IN_A_ROUND // len(sources), -(-len(sources[0].articles) // 8))
        rng = random.Random(recipe.seed)
        held = list(
            batches(validation.articles, self._head, min(VALIDATION_BATCHES, size), recipe.midway, rng)
        )
        with tqdm(total=recipe.rounds, initial=done, desc=self._head, unit="round", disable=None) as bar:
            while done < recipe.rounds and done - best.round < PATIENCE:
                self._round(sources, size, random.Random(f"{recipe.seed} {done}"))
                done += 1
                with torch.no_grad():
                    loss = torch.stack(
                        [self._loss(self._mean, validation.table, batch)[0] for batch in held]
                    ).mean()
                if loss < best.loss:
                    best.network.load_state_dict(self._mean.state_dict())
                    best.loss, best.round = loss.cpu(), torch.tensor(done)
                self._checkpoint.save(parts, self._optimiser, done)
                bar.set_postfix(validation=loss.item(), refresh=False)
                bar.update()
        return best.network

    def _round(self, sources: Sequence[Source], size: int, rng: random.Random) -> None:
        torch.manual_seed(rng.getrandbits(32))
        streams = [
            batches(
                articles,
                self._head,
                size,
                self._recipe.midway,
                rng,
                range(len(table) - SPARE_ROWS, len(table)),
            )
            for table, articles in sources
        ]
        state = None
        for turn in zip(*streams, strict=True):
            for source, batch in zip(sources, turn, strict=True):
                state = self._step(source.table, batch, None if rng.random() < FRESH_STATE_SHARE else state)

    def _step(self, table: Tensor, batch: Batch, state: LstmState | None) -> LstmState:
        loss, (hidden, cell) = self._loss(self._network, table, batch, state)
        self._optimiser.zero_grad()
        torch.autograd.backward(loss)
        torch.nn.utils.clip_grad_norm_(self._network.parameters(), 5.0)
        self._optimiser.step()
        with torch.no_grad():
            for mean, weights in zip(self._mean.parameters(), self._network.parameters(), strict=True):
                mean.lerp_(weights, 1 - AVERAGING)
        return hidden.detach().float(), cell.detach().float()

    def _loss(
        self, network: Bilstm, table: Tensor, batch: Batch, state: LstmState | None = None
    ) -> tuple[Tensor, LstmState]:
        rows, targets, weights = (torch.from_numpy(array).to(table.device) for array in batch[:3])
        with torch.autocast(table.device.type, torch.bfloat16, enabled=self._recipe.bf16):
            dots, state = network(table[rows], state, batch.horizons)
        return _LOSSES[self._head](dots, targets, weights).mean(), state
