"""Fetches a Whisper model, converts it for CTranslate2 with no torch, and caches the result."""

import json
import shutil
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from platformdirs import user_cache_path
from xxhash import xxh3_64_hexdigest

from segue.schemas import BadModel

CONVERSION_VERSION = 1
SIZES = ("tiny", "base", "small", "medium", "large-v3", "large-v3-turbo")
_KEPT_FILES = ("tokenizer.json", "preprocessor_config.json")
_SOURCE_FILES = ("config.json", "generation_config.json", "model.safetensors", *_KEPT_FILES)
_STAMP_STEP = 0.02


def whisper_folder(name: str) -> Path:
    """The CTranslate2 folder for a size, a hub model, or a local folder in either layout."""
    local = Path(name)
    if (local / "model.bin").is_file():
        return local
    weights = local / "model.safetensors"
    if name.removesuffix(".en") in SIZES:
        name = f"openai/whisper-{name}"
    source = f"{weights.resolve()} {weights.stat().st_mtime_ns}" if weights.is_file() else name
    key = xxh3_64_hexdigest(f"{CONVERSION_VERSION} {source}".encode())
    folder = user_cache_path("segue") / "whisper" / f"{Path(name).name}-{key}"
    if not folder.is_dir():
        files = {file: local / file if weights.is_file() else _download(name, file) for file in _SOURCE_FILES}
        try:
            folder.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
                draft = Path(scratch) / "whisper"
                draft.mkdir()
                _convert(files, draft)
                draft.rename(folder)
        except (OSError, KeyError) as error:
            if not folder.is_dir():
                raise BadModel(f"cannot convert {name} as a Whisper model: {error!r}") from error
    return folder


def _download(name: str, file: str) -> Path:
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(name, file))
    except Exception as error:  # The hub raises its own errors, its HTTP client's and the OS's.
        raise BadModel(f"cannot download the Whisper model {name} ({type(error).__name__})") from error


def _convert(files: dict[str, Path], folder: Path) -> None:
    from ctranslate2.specs import WhisperSpec
    from safetensors.numpy import load_file
    from tokenizers import Tokenizer

    config = json.loads(files["config.json"].read_bytes())
    generation = json.loads(files["generation_config.json"].read_bytes())
    weights = {
        name.removeprefix("model."): array.astype(np.float32)
        for name, array in load_file(files["model.safetensors"]).items()
    }
    spec = WhisperSpec(
        *(
            config[f"{side}_{size}"]
            for side in ("encoder", "decoder")
            for size in ("layers", "attention_heads")
        )
    )
    _set_weights(spec, weights)

    ids = Tokenizer.from_file(str(files["tokenizer.json"])).get_vocab()
    tokens = sorted(ids, key=ids.__getitem__)
    tokens += [f"<|{step * _STAMP_STEP:.2f}|>" for step in range(config["vocab_size"] - len(tokens))]
    spec.register_vocabulary(tokens)
    spec.config.suppress_ids = generation["suppress_tokens"]
    spec.config.suppress_ids_begin = generation["begin_suppress_tokens"]
    spec.config.alignment_heads = generation["alignment_heads"]
    spec.config.lang_ids = sorted(generation.get("lang_to_id", {}).values())
    spec.validate()
    spec.optimize(quantization="int8")
    spec.save(str(folder))
    for file in _KEPT_FILES:
        shutil.copyfile(files[file], folder / file)


def _set_weights(spec: Any, weights: dict[str, Any]) -> None:
    def linear(target: Any, *names: str) -> None:
        target.weight = np.concatenate([weights[f"{name}.weight"] for name in names])
        # Whisper's keys have no bias.
        zeros = np.zeros(len(target.weight) // len(names), np.float32)
        target.bias = np.concatenate([weights.get(f"{name}.bias", zeros) for name in names])

    def norm(target: Any, name: str) -> None:
        target.gamma, target.beta = weights[f"{name}.weight"], weights[f"{name}.bias"]

    def attention(target: Any, name: str, *groups: str) -> None:
        for projection, group in zip(target.linear, groups, strict=False):
            linear(projection, *(f"{name}.{part}_proj" for part in group))
        linear(target.linear[-1], f"{name}.out_proj")
        norm(target.layer_norm, f"{name}_layer_norm")

    linear(spec.encoder.conv1, "encoder.conv1")
    linear(spec.encoder.conv2, "encoder.conv2")
    spec.decoder.embeddings.weight = spec.decoder.projection.weight = weights["decoder.embed_tokens.weight"]
    for side in ("encoder", "decoder"):
        stack = getattr(spec, side)
        stack.position_encodings.encodings = weights[f"{side}.embed_positions.weight"]
        norm(stack.layer_norm, f"{side}.layer_norm")
        for number, layer in enumerate(stack.layer):
            name = f"{side}.layers.{number}"
            attention(layer.self_attention, f"{name}.self_attn", "qkv")
            if side == "decoder":
                attention(layer.attention, f"{name}.encoder_attn", "q", "kv")
            linear(layer.ffn.linear_0, f"{name}.fc1")
            linear(layer.ffn.linear_1, f"{name}.fc2")
            norm(layer.ffn.layer_norm, f"{name}.final_layer_norm")
