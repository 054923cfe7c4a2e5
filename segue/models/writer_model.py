"""The embedded writer's model: a pretrained T5 plus a shipped low-rank difference, run by CTranslate2."""

import json
import shutil
from collections.abc import Collection
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import safe_open
from safetensors.numpy import load_file
from tqdm import tqdm
from xxhash import xxh3_64_hexdigest

from segue.engine.scorer import Floats
from segue.models.encoder import read_tokenizer
from segue.models.folders import SHIPPED
from segue.models.pretrained import cached_folder, download
from segue.schemas import BadModel

BASE = ("google/flan-t5-base", "7bcac572ce56db69c1ea7c8af255c5d7c9672fc2")
DIFFERENCE = SHIPPED / "writer" / "difference.safetensors"
MOST_PROMPT_TOKENS = 256
MOST_TITLE_TOKENS = 20
BEAMS = 6


class WriterModel:
    """The first one on a machine downloads 1 GB, and converts it to int8 in the user's cache."""

    def __init__(self, difference: Path = DIFFERENCE) -> None:
        from ctranslate2 import Translator

        source = f"{BASE} {xxh3_64_hexdigest(difference.read_bytes())}"
        folder = cached_folder(BASE[0], source, partial(_convert, difference))
        self._tokenizer = read_tokenizer(folder / "tokenizer.json")
        self._tokenizer.enable_truncation(MOST_PROMPT_TOKENS, direction="left")
        self._model = Translator(str(folder), compute_type="int8", intra_threads=1)

    def titles(self, prompt: str, banned: Collection[str] = ()) -> list[tuple[str, float]]:
        """The likeliest titles, best first, each with its mean log probability for a token."""
        (result,) = self._model.translate_batch(
            [self._tokenizer.encode(prompt).tokens],
            beam_size=BEAMS,
            num_hypotheses=2 * BEAMS,
            patience=2,
            max_decoding_length=MOST_TITLE_TOKENS,
            return_scores=True,
            disable_unk=True,
            suppress_sequences=[self._tokenizer.encode(word).tokens[:-1] for word in banned],
        )
        return [
            (self._tokenizer.decoder.decode(tokens).strip(), score)
            for tokens, score in zip(result.hypotheses, result.scores, strict=True)
            if len(tokens) < MOST_TITLE_TOKENS
        ]


@cache
def shared_writer_model() -> WriterModel:
    return WriterModel()


class _Weights:
    """Reads the pretrained weights one at a time, and adds the difference to those that have one."""

    def __init__(self, pretrained: Any, difference: Path) -> None:
        self._pretrained = pretrained
        self._difference = {name: part.astype(np.float32) for name, part in load_file(difference).items()}

    def __call__(self, layer: str) -> Floats:
        weight: Floats = self._pretrained.get_tensor(f"{layer}.weight")
        if f"{layer}.up" in self._difference:
            return weight + self._difference[f"{layer}.up"] @ self._difference[f"{layer}.down"]
        return weight


def _convert(difference: Path, folder: Path) -> None:
    from ctranslate2.specs import Activation, TransformerSpec

    try:
        config_file, tokenizer_file, weights_file = download(*BASE)
    except BadModel as error:
        raise BadModel(f"cannot download the writer's model, {BASE[0]}; --writer none needs none") from error
    config = json.loads(config_file.read_bytes())
    spec = TransformerSpec.from_config(
        (config["num_layers"], config["num_decoder_layers"]),
        config["num_heads"],
        activation=Activation.GELUTanh,
        ffn_glu=True,
        relative_attention_bias=True,
        rms_norm=True,
    )
    tokenizer = read_tokenizer(tokenizer_file)
    tokens = [tokenizer.id_to_token(number) or f"<unused {number}>" for number in range(config["vocab_size"])]
    spec.register_source_vocabulary(tokens)
    spec.register_target_vocabulary(tokens)
    spec.config.bos_token = spec.config.decoder_start_token = tokens[config["decoder_start_token_id"]]

    with (
        safe_open(weights_file, "numpy") as pretrained,
        tqdm(desc="Preparing the writer", total=4) as progress,
    ):
        weights = _Weights(pretrained, difference)
        spec.encoder.embeddings[0].weight = spec.decoder.embeddings.weight = weights("shared")
        spec.decoder.projection.weight = weights("lm_head")
        for name in ("encoder", "decoder"):
            _fill_stack(getattr(spec, name), name, weights, config["relative_attention_max_distance"])
            progress.update()
        spec.validate()
        spec.optimize(quantization="int8")
        progress.update()
        spec.save(str(folder))
        progress.update()
    shutil.copyfile(tokenizer_file, folder / "tokenizer.json")


def _fill_stack(stack: Any, name: str, weights: _Weights, reach: int) -> None:
    def fill_attention(spec: Any, block: str, kind: str, products: tuple[str, ...]) -> None:
        spec.layer_norm.gamma = weights(f"{block}.layer_norm")
        spec.queries_scale = 1.0
        for linear, parts in zip(spec.linear, products, strict=True):
            linear.weight = np.concatenate([weights(f"{block}.{kind}.{part}") for part in parts])

    stack.scale_embeddings = False
    stack.layer_norm.gamma = weights(f"{name}.final_layer_norm")
    bias = weights(f"{name}.block.0.layer.0.SelfAttention.relative_attention_bias")
    for number, layer in enumerate(stack.layer):
        block = f"{name}.block.{number}.layer"
        fill_attention(layer.self_attention, f"{block}.0", "SelfAttention", ("qkv", "o"))
        layer.self_attention.relative_attention_bias = bias
        layer.self_attention.relative_attention_max_distance = np.int32(reach)
        if name == "decoder":
            fill_attention(layer.attention, f"{block}.1", "EncDecAttention", ("q", "kv", "o"))
        dense = f"{block}.{2 if name == 'decoder' else 1}"
        layer.ffn.layer_norm.gamma = weights(f"{dense}.layer_norm")
        layer.ffn.linear_0.weight = weights(f"{dense}.DenseReluDense.wi_0")
        layer.ffn.linear_0_noact.weight = weights(f"{dense}.DenseReluDense.wi_1")
        layer.ffn.linear_1.weight = weights(f"{dense}.DenseReluDense.wo")
