"""Topic segmentation by maximum and minimum mutual information (Wang et al., 2023). See `docs/m3seg.md`."""

from collections.abc import Sequence
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np

from segue.engine.options import Options
from segue.engine.scorer import Floats
from segue.engine.transcript.units import Unit
from segue.engine.vectors import unit_length
from segue.methods.fused.lexicon import Lexicon
from segue.methods.m3seg.live import LiveScorer, Sentences
from segue.methods.m3seg.offline import MaxPooling, OfflineScorer, SegmentModel
from segue.models.encoder import MINILM, MULTILINGUAL_MINILM, shared_encoder
from segue.schemas import BadOptions
from segue.schemas.words import close_up

if TYPE_CHECKING:
    from segue.models.torch_encoder import Pretrained

ROBERTA = "FacebookAI/roberta-base"
MULTILINGUAL_ROBERTA = "FacebookAI/xlm-roberta-base"
VARIANTS = ("wide", "paper", "tiling")
_ENGLISH_ONLY = {ROBERTA: ("en",), MINILM[0]: ("en",)}


def load(options: Options) -> LiveScorer | OfflineScorer:
    variant = options.variant or ("paper" if options.offline else "wide")
    if variant not in VARIANTS:
        raise BadOptions(f"m3seg has no variant '{variant}': it has {', '.join(VARIANTS)}")
    if variant == "tiling" and not options.offline:
        raise BadOptions("--variant tiling needs --offline")
    if options.model not in ("default", "multilingual"):
        raise BadOptions("m3seg's --model is default or multilingual: name any other with --encoder")
    english = options.model == "default" and options.base_language in (None, "en")
    small = MINILM if english else MULTILINGUAL_MINILM
    learn, pooling = options.adapt is not False, options.pooling or "mean"
    if options.offline and variant != "wide":
        default = small[0] if pooling == "sentence" else ROBERTA if english else MULTILINGUAL_ROBERTA
        return _offline(options.encoder or default, pooling, options.device, learn, variant == "tiling")
    return _live(options.encoder or small[0], pooling, options.device, learn, variant == "paper")


def fit_segments(vectors: Floats, learn: bool, device: str = "cpu") -> SegmentModel:
    """The paper's first stage, on one transcript's sentence vectors."""
    if not learn:
        return MaxPooling(unit_length(vectors))
    from segue.methods.m3seg.learner import Learner

    return Learner(unit_length(vectors), device)


@lru_cache(maxsize=8)
def _offline(name: str, pooling: str, device: str, learn: bool, tiling: bool) -> OfflineScorer:
    encoder, pooling = _pretrained(name, pooling, device)

    def fit(texts: Sequence[str]) -> SegmentModel:
        return fit_segments(encoder.embed([close_up(text) for text in texts], pooling), learn, device)

    return OfflineScorer(fit, tiling, _ENGLISH_ONLY.get(name))


@lru_cache(maxsize=8)
def _live(name: str, pooling: str, device: str, learn: bool, literal: bool) -> LiveScorer:
    revision = dict([MINILM, MULTILINGUAL_MINILM]).get(name)
    if revision is not None and pooling in ("mean", "sentence"):
        small = shared_encoder(name, revision, device)
        lexicon = Lexicon(small.tokenizer)
        width = small.width

        def embed(units: Sequence[Unit]) -> Floats:
            return small.embed(lexicon.texts(lexicon.read(units)))

    else:
        encoder, pooling = _pretrained(name, pooling, device)
        width = encoder.embed(["width"]).shape[1]

        def embed(units: Sequence[Unit]) -> Floats:
            # One at a time: torch's sums depend on the size of a batch.
            return unit_length(
                np.concatenate([encoder.embed([close_up(unit.text)], pooling) for unit in units])
            )

    return LiveScorer(Sentences(f"{name} {pooling}", width, _ENGLISH_ONLY.get(name), embed), literal, learn)


def _pretrained(name: str, pooling: str, device: str) -> tuple["Pretrained", str]:
    from segue.models.torch_encoder import own_pooling, shared_pretrained

    return shared_pretrained(name, device), own_pooling(name) if pooling == "sentence" else pooling
