"""Topic segmentation with a bidirectional LSTM (Sheikh, Fohr and Illina, 2017). See `docs/bilstm.md`."""

from functools import lru_cache
from pathlib import Path

from segue.engine.options import Options
from segue.methods.bilstm.model import Model
from segue.methods.bilstm.scorer import BilstmScorer
from segue.models.folders import SHIPPED
from segue.schemas import BadOptions

LANGUAGES = ("en", "fr")


def model_folder(options: Options) -> Path:
    """The folder that `--model` names, or else the shipped model of the language."""
    if options.model in ("fast", "multilingual"):
        raise BadOptions(f"--model {options.model} is one of fused's: bilstm takes default or a PATH")
    if options.model != "default":
        return Path(options.model)
    # A stream in another language must not stop the worker: it gets English, and a notice.
    return SHIPPED / f"bilstm-{options.base_language if options.base_language in LANGUAGES else 'en'}"


def load(options: Options) -> BilstmScorer:
    if options.encoder or options.pooling or options.adapt:
        raise BadOptions("bilstm has frozen word vectors: it takes no --encoder, --pooling or --adapt")
    return _scorer(model_folder(options), options.variant, options.device, options.offline)


@lru_cache(maxsize=16)
def _scorer(folder: Path, head: str | None, device: str, offline: bool) -> BilstmScorer:
    return BilstmScorer(Model(folder, head, device), offline)
