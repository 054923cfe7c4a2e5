"""Trains a fused model from a recipe, or fine-tunes one on a user's transcripts."""

import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import get_args

import msgspec
import numpy as np
import torch
from msgspec.structs import replace
from numpy.typing import NDArray

from segue.corpora.articles import read_labelled
from segue.corpora.documents import Document
from segue.methods.fused import model_folder, reviewer_of
from segue.methods.fused.config import FusedConfig, Setting
from segue.methods.fused.cross_encoder import FILES as CROSS_ENCODER_FILES
from segue.methods.fused.features import PROFILES
from segue.methods.fused.frontend import Frontend
from segue.methods.fused.scorer import FusedScorer
from segue.models.encoder import Encoder
from segue.models.folders import CONFIG_FILE, read_config, write_config
from segue.schemas import BadEvent, BadOptions
from segue.schemas.inputs import Granularity, Profile
from segue.training.checkpoints import Checkpoint
from segue.training.fused.dataset import STREAMS_PER_BATCH, UNITS_PER_STREAM, Dataset, frequent_cues
from segue.training.fused.distil import distil
from segue.training.fused.embeddings import CachedEncoder
from segue.training.fused.fit import fit
from segue.training.fused.folder import read_networks, write_networks
from segue.training.fused.inherit import inherit
from segue.training.fused.networks import Fused
from segue.training.fused.recipe import Recipe
from segue.training.fused.segment_encoder import train_segment_encoder
from segue.training.fused.sources import Source, assembled, training_sources
from segue.training.fused.tune import tune, wall_logit

Dev = dict[str, Sequence[Document]]

FINE_TUNING_EPOCHS = 12
FINE_TUNING_STEPS = (30, 1500)

# A strong decay would wipe out what a few transcripts do not repeat.
_FINE_TUNING = Recipe(
    encoder="", corpora={}, dev=[], learning_rate=0.002, weight_decay=0.05, cue_decay=0.05, meaning_decay=0.05
)
_NEUTRAL = {profile: dict.fromkeys(get_args(Granularity), Setting()) for profile in PROFILES}


def train_from_scratch(recipe: Recipe, corpora: Path, out: Path, seed: int, device: str = "cpu") -> None:
    """The same recipe, data and seed give the same weights, on one type of CPU."""
    _prepare(seed, device)
    dev: Dev = {name: read_labelled(corpora / name)[: recipe.dev_documents.get(name)] for name in recipe.dev}
    encoder = CachedEncoder(recipe.encoder, recipe.revision, device)
    config, frontend = _train_networks(recipe, corpora, encoder, out, seed, device)
    walls: Dev = {
        name: read_labelled(corpora / name)[:count] for name, count in recipe.wall_documents.items()
    }
    write_config(out, _with_walls(_tuned(config, frontend, dev, out), frontend, walls, out))
    (out / "recipe.json").write_bytes(
        msgspec.json.format(msgspec.json.encode({"seed": seed, "recipe": recipe})) + b"\n"
    )
    Checkpoint(out, "").remove()


def _train_networks(
    recipe: Recipe, corpora: Path, encoder: Encoder, out: Path, seed: int, device: str
) -> tuple[FusedConfig, Frontend]:
    sources = training_sources(recipe, corpora, encoder)
    if recipe.static:
        distil(sources, encoder, out, seed)
    frontend = Frontend(out if recipe.static else encoder)
    cues, common = frequent_cues(sources, frontend, recipe.cue_documents, recipe.cue_corpora)
    dataset = Dataset(sources, frontend, cues)
    model = Fused(dataset.vectors.shape[1], len(cues), recipe.dropout, recipe.without)
    train_segment_encoder(model.reader, dataset, recipe.segment_encoder_steps, np.random.default_rng(seed))
    if recipe.parent is not None:
        inherit(model, cues, frontend, sources, model_folder(recipe.parent))
    checkpoint = Checkpoint(out, f"{recipe} {seed} {len(dataset.words)}")
    model = fit(model, dataset, common, recipe, seed, checkpoint, device)
    config = FusedConfig(
        encoder=None if recipe.static else recipe.encoder,
        revision=None if recipe.static else recipe.revision,
        languages=recipe.languages,
        lookahead=recipe.lookahead,
        screen=recipe.screen,
        centred=model.reader.centred,
        settings=_NEUTRAL,
    )
    return _write(model, cues, config, out), frontend


def fine_tune(
    base: Path,
    documents: Sequence[Document],
    dev: Sequence[Document],
    out: Path,
    seed: int,
    device: str = "cpu",
) -> None:
    """Go on training `base`. `dev` chooses the thresholds; with none, `documents` do."""
    _prepare(seed, device)
    if out.resolve() == base.resolve():
        raise BadOptions("--out must not be the folder of the model that is fine-tuned")
    if not any(document.boundaries() for document in documents):
        raise BadEvent(
            'no transcript has a topic change: set "boundary": true on each line that starts a topic'
        )
    config = read_config(base, "fused", FusedConfig)
    out.mkdir(parents=True, exist_ok=True)
    for name in ("tokens.npy", "tokenizer.json", *CROSS_ENCODER_FILES):
        if (base / name).exists():
            shutil.copyfile(base / name, out / name)
    frontend = Frontend(
        out if config.encoder is None else CachedEncoder(config.encoder, config.revision, device)
    )
    cues = np.load(base / "cues.npy")
    transcripts = [transcript for transcript in map(assembled, documents) if transcript.units]
    dataset = Dataset([Source("own", 1.0, transcripts)], frontend, cues)
    steps = FINE_TUNING_EPOCHS * len(dataset.words) // (UNITS_PER_STREAM * STREAMS_PER_BATCH)
    recipe = replace(_FINE_TUNING, steps=int(np.clip(steps, *FINE_TUNING_STEPS)))
    checkpoint = Checkpoint(out, f"{config.weights} {seed} {len(dataset.words)}")
    model = fit(
        read_networks(base, recipe.dropout),
        dataset,
        np.ones(len(cues), bool),
        recipe,
        seed,
        checkpoint,
        device,
    )
    own: Dev = {"own": dev or [transcript.document for transcript in transcripts]}
    write_config(out, _tuned(_write(model, cues, config, out), frontend, own, out))
    checkpoint.remove()


def _prepare(seed: int, device: str) -> None:
    if device == "cuda" and not torch.cuda.is_available():
        raise BadOptions("--device cuda needs a GPU that torch can use")
    # The networks are too small to gain from threads, and one thread sums in one order.
    torch.set_num_threads(1)
    torch.manual_seed(seed)


def _write(model: Fused, cues: NDArray[np.uint64], config: FusedConfig, out: Path) -> FusedConfig:
    # Until its new configuration is written, the folder must not pass for the model that it held.
    (out / CONFIG_FILE).unlink(missing_ok=True)
    return replace(config, weights=write_networks(model, cues, out))


def _uncalibrated(config: FusedConfig, frontend: Frontend, out: Path) -> FusedScorer:
    return FusedScorer(
        out, replace(config, settings=_NEUTRAL), frontend, reviewer_of(out, config, frontend, "cpu")
    )


def _by_profile(dev: Dev) -> dict[Profile, Dev]:
    found: dict[Profile, Dev] = {}
    for name, documents in dev.items():
        # Beside corpora of known kinds, one of no kind stands for a new user's show.
        profile = "podcast" if documents[0].profile == "auto" and len(dev) > 1 else documents[0].profile
        found.setdefault(profile, {})[name] = documents
    return found


def _tuned(config: FusedConfig, frontend: Frontend, dev: Dev, out: Path) -> FusedConfig:
    scorer, settings, by_profile = (
        _uncalibrated(config, frontend, out),
        dict(config.settings),
        _by_profile(dev),
    )
    # A new user's show can sound like any kind of speech, so its profile is tuned last, around the others.
    for profile in sorted(by_profile, key=lambda profile: profile == "podcast"):
        own = PROFILES if profile == "auto" else (profile,)
        others = {other: levels for other, levels in settings.items() if other not in own}
        settings |= dict.fromkeys(own, tune(by_profile[profile], scorer, profile, others))
    return replace(config, settings=settings)


def _with_walls(config: FusedConfig, frontend: Frontend, dev: Dev, out: Path) -> FusedConfig:
    scorer, walls = _uncalibrated(config, frontend, out), {}
    for profile, corpora in _by_profile(dev).items():
        for own in PROFILES if profile == "auto" else (profile,):
            walls[own] = wall_logit(corpora, scorer, config.settings[own]["normal"])
    return replace(config, walls=walls)
