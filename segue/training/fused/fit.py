"""The training loop of the reader and the judge."""

from copy import deepcopy

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional
from tqdm import tqdm

from segue.engine.scorer import Floats
from segue.methods.fused import features
from segue.methods.fused.background import BACKGROUND, against_background
from segue.methods.fused.buffer import quantised
from segue.methods.fused.config import LOCAL_STEPS, TOPIC_STEPS, TOPIC_WIDTH
from segue.methods.fused.features import LEAD_IN, PAST, SIGNALS
from segue.training.checkpoints import Checkpoint
from segue.training.fused.dataset import STREAMS_PER_BATCH, Batch, Dataset
from segue.training.fused.networks import Fused
from segue.training.fused.recipe import Recipe

CHECKPOINT_EVERY = 250
DISGUISED_SHARE = 0.5
# Padding does not change a rating, so training pads to fewer lengths than serving, in fewer passes.
TRAINING_LENGTHS = (8, 16, 32)


def fit(
    model: Fused,
    dataset: Dataset,
    common_cues: NDArray[np.bool_],
    recipe: Recipe,
    seed: int,
    checkpoint: Checkpoint | None = None,
    device: str = "cpu",
) -> Fused:
    """Train, and return the running average of the weights, which generalises better than the last."""
    topics, fits = _topics(model, dataset)
    common = torch.from_numpy(common_cues)
    average = deepcopy(model.to(device))
    trained = [parameter for parameter in model.parameters() if parameter.requires_grad]
    decays = {model.reader.cues.weight: recipe.cue_decay, model.reader.meaning.weight: recipe.meaning_decay}
    groups = [{"params": [weights], "weight_decay": decay} for weights, decay in decays.items()]
    groups.append({"params": [weights for weights in trained if weights not in decays]})
    optimiser = torch.optim.AdamW(groups, weight_decay=recipe.weight_decay, fused=True)
    parts = {"model": model, "average": average}
    first_step = checkpoint.resume(parts, optimiser) if checkpoint else 0
    model.train()
    for step in tqdm(
        range(first_step, recipe.steps), "training", recipe.steps, initial=first_step, disable=None
    ):
        # Seeding each step makes a resumed run the same as an unbroken one.
        rng = np.random.default_rng([seed, step])
        torch.manual_seed(rng.integers(1 << 62))
        for group in optimiser.param_groups:
            group["lr"] = recipe.learning_rate * min((step + 1) / 30, 1 - 0.8 * step / recipe.steps)
        optimiser.zero_grad()
        batch = dataset.draw(rng)
        batch = batch._replace(signals=np.concatenate([batch.signals, fits[batch.rows]], axis=2))
        vectors, cues = _disguised(dataset, batch, common, recipe)
        torch.autograd.backward(_loss(model, dataset, topics, batch, vectors.to(device), cues.to(device)))
        torch.nn.utils.clip_grad_norm_(trained, 1.0)
        optimiser.step()
        with torch.no_grad():
            for averaged, current in zip(average.parameters(), model.parameters(), strict=True):
                averaged.lerp_(current, max(1 / (step + 1), 5 / recipe.steps) if recipe.steps > 5 else 1)
        if checkpoint and (step + 1) % CHECKPOINT_EVERY == 0:
            checkpoint.save(parts, optimiser, step + 1)
    return average.cpu().eval()


def _topics(model: Fused, dataset: Dataset) -> tuple[NDArray[np.int8], Floats]:
    """Each unit's topic vector, as the buffer would hold it, and its signals of the stream's background."""
    topics = np.zeros((len(dataset.words), TOPIC_WIDTH), np.int8)
    fits = np.zeros((len(topics), model.reader.signals - SIGNALS), np.float32)
    masses = features.mass(dataset.words, dataset.content)[:, None]
    for first, end in zip(dataset.firsts, dataset.ends, strict=True):
        with torch.no_grad():
            own = model.reader.project(torch.from_numpy(dataset.vectors[first:end, None]).float()).numpy()
        if model.reader.centred:
            own, fits[first:end, None] = against_background(own, masses[first:end], np.zeros(1, BACKGROUND))
        topics[first:end, None] = quantised(own, TOPIC_STEPS)
    return topics, fits


def _disguised(dataset: Dataset, batch: Batch, common_cues: Tensor, recipe: Recipe) -> tuple[Tensor, Tensor]:
    """A batch's vectors and cues, many as from an unheard show: on another subject, with no catchphrases."""

    def for_some(share: float) -> Tensor:
        return torch.rand(STREAMS_PER_BATCH, 1) < share

    others = torch.randint(len(dataset.means), (STREAMS_PER_BATCH,)).numpy()
    moves = torch.from_numpy(dataset.means[others] - dataset.means[batch.transcripts]) * for_some(
        DISGUISED_SHARE
    )
    cues = torch.from_numpy(dataset.cues[batch.rows])
    dropped = 2 * recipe.cue_dropout * torch.rand(STREAMS_PER_BATCH, 1) + for_some(recipe.cueless_share)
    kept = (torch.rand(cues.shape) >= dropped) & (common_cues[cues.abs()] | ~for_some(DISGUISED_SHARE))
    return torch.from_numpy(dataset.vectors[batch.rows]).float() + moves, cues * kept


def _loss(
    model: Fused, dataset: Dataset, topics: NDArray[np.int8], batch: Batch, vectors: Tensor, cues: Tensor
) -> Tensor:
    device = vectors.device

    def tensor(array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(device).float()

    local, guesses, _ = model.reader.step(vectors, cues, tensor(batch.signals), None)
    present = tensor(batch.rows >= 0)
    screen = functional.binary_cross_entropy_with_logits(
        guesses[..., 0], tensor(dataset.labels[batch.rows, 1, 0]), present
    )
    profiles = torch.from_numpy(np.where(batch.rows >= 0, batch.profiles, -1)).to(device)
    profile = functional.cross_entropy(
        guesses[..., 1:].flatten(0, 1), profiles.flatten(), ignore_index=-1, reduction="sum"
    )
    loss = 0.5 * screen + 0.03 * profile / profiles.numel()

    local = local.flatten(0, 1) * LOCAL_STEPS
    lengths = np.array(TRAINING_LENGTHS)[np.searchsorted(TRAINING_LENGTHS, batch.horizons - batch.gaps)]
    for length in np.unique(lengths).tolist():
        group = lengths == length
        windows = features.windows(batch.firsts[group], batch.gaps[group], batch.horizons[group], length)
        rated = windows[:, PAST - LEAD_IN :]
        places = (batch.places[group, None] + np.arange(-LEAD_IN, length) * STREAMS_PER_BATCH).clip(
            0, len(local) - 1
        )
        logits = model.judge(
            tensor(topics[windows]),
            functional.embedding(torch.from_numpy(places).to(device), local),
            tensor(dataset.words[windows]),
            tensor(dataset.content[windows]),
            tensor(features.link_matrix(dataset.keys[rated], dataset.distances[rated])),
        )[:, LEAD_IN:]
        # The gap itself matters most; those ahead need only be good enough to be its rivals.
        emphasis = (rated[:, LEAD_IN:] >= 0) / (1 + np.arange(length)) ** 0.7 * batch.weights[group, None]
        weights = tensor(emphasis[:, :, None, None] * np.array([[1, 1], [0.5, 0.4]]))
        losses = functional.binary_cross_entropy_with_logits(
            logits, tensor(dataset.labels[rated[:, LEAD_IN:]]), weights, reduction="sum"
        )
        loss = loss + losses / 300
    return loss
