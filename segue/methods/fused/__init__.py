"""The default method: a trained head over a rolling LSTM, MIG, cue words, pauses and speaker turns."""

from collections.abc import Callable
from functools import cache
from pathlib import Path

from msgspec.structs import astuple

from segue.engine.options import Options
from segue.methods.fused.config import FusedConfig
from segue.methods.fused.cross_encoder import CrossEncoder
from segue.methods.fused.frontend import Frontend
from segue.methods.fused.probe import Probe
from segue.methods.fused.scorer import FusedScorer, Reviewer
from segue.models.encoder import shared_encoder
from segue.models.folders import SHIPPED, read_config
from segue.models.language_model import LanguageModel, shared_language_model
from segue.schemas import BadModel

SHIPPED_NAMES = ("default", "best", "fast", "multilingual")


def model_folder(model: str, language: str | None = None) -> Path:
    """`default` and `best` know English alone, and hand other languages to `multilingual`."""
    if model in ("default", "best") and language not in (None, "en"):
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


def reviewer_of(
    folder: Path,
    config: FusedConfig,
    frontend: Frontend,
    device: str,
    language_model: Callable[..., LanguageModel] = shared_language_model,
) -> Reviewer | None:
    if config.language_model:
        return Probe(folder, language_model(*astuple(config.language_model), device))
    if config.review and frontend.encoder:
        return CrossEncoder(folder, frontend.encoder, frontend.lexicon, device)
    return None
