"""The default method: a trained head over a rolling LSTM, MIG, cue words, pauses and speaker turns."""

from functools import cache
from pathlib import Path

from segue.engine.options import Options
from segue.methods.fused.config import FusedConfig
from segue.methods.fused.cross_encoder import CrossEncoder
from segue.methods.fused.frontend import Frontend
from segue.methods.fused.scorer import FusedScorer
from segue.models.encoder import shared_encoder
from segue.models.folders import SHIPPED, read_config
from segue.schemas import BadModel

SHIPPED_NAMES = ("default", "fast", "multilingual")


def model_folder(model: str, language: str | None = None) -> Path:
    """`default` is the best shipped model for the language."""
    if model == "default" and language not in (None, "en"):
        model = "multilingual"
    return SHIPPED / model if model in SHIPPED_NAMES else Path(model)


def load(options: Options) -> FusedScorer:
    return _load(model_folder(options.model, options.base_language), options.device, bool(options.adapt))


@cache
def _load(folder: Path, device: str, adapts: bool) -> FusedScorer:
    config = read_config(folder, "fused", FusedConfig)
    source = folder if config.encoder is None else shared_encoder(config.encoder, config.revision, device)
    try:
        frontend = Frontend(source)
        return FusedScorer(folder, config, frontend, reviewer_of(folder, config, frontend, device), adapts)
    except (OSError, ValueError, KeyError) as error:
        raise BadModel(f"the model in {folder} is incomplete: {error}") from error


def reviewer_of(folder: Path, config: FusedConfig, frontend: Frontend, device: str) -> CrossEncoder | None:
    if config.review and frontend.encoder:
        return CrossEncoder(folder, frontend.encoder, frontend.lexicon, device)
    return None
