"""Fetches a pretrained model, converts it, and caches the result."""

import json
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from platformdirs import user_cache_path
from xxhash import xxh3_64_hexdigest

from segue.schemas import BadModel

CONVERSION_VERSION = 1
_SOURCE_FILES = ("config.json", "tokenizer.json", "model.safetensors")


def converted(name: str, revision: str | None) -> Path:
    """The cache folder for a hub model or a local folder. Only the first call needs the network."""
    local = Path(name) / "model.safetensors"
    source = f"{local.resolve()} {local.stat().st_mtime_ns}" if local.is_file() else f"{name} {revision}"

    def build(draft: Path) -> None:
        files = [Path(name) / file for file in _SOURCE_FILES]
        config, tokenizer, weights = files if local.is_file() else download(name, revision)
        _convert_encoder(json.loads(config.read_bytes()), weights, draft)
        shutil.copyfile(tokenizer, draft / "tokenizer.json")

    return cached_folder(name, source, build)


def cached_folder(name: str, source: str, build: Callable[[Path], None]) -> Path:
    """The folder that `build` fills, once for each `source`: a text that says what it is made from."""
    key = xxh3_64_hexdigest(f"{CONVERSION_VERSION} {source}".encode())
    folder = user_cache_path("segue") / "encoders" / f"{Path(name).name}-{key}"
    if not folder.is_dir():
        try:
            folder.parent.mkdir(parents=True, exist_ok=True)
            # Workers may start together, so a folder appears whole or not at all.
            with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
                draft = Path(scratch) / "encoder"
                draft.mkdir()
                build(draft)
                draft.rename(folder)
        except OSError as error:
            if not folder.is_dir():
                raise BadModel(f"cannot prepare the model {name}: {error}") from error
    return folder


def download(name: str, revision: str | None) -> list[Path]:
    """A hub model's configuration, tokenizer and weights."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    def fetch(file: str) -> Path:
        cached = try_to_load_from_cache(name, file, revision=revision)
        return Path(cached if isinstance(cached, str) else hf_hub_download(name, file, revision=revision))

    try:
        return [fetch(file) for file in _SOURCE_FILES]
    except Exception as error:  # The hub raises its own errors, its HTTP client's and the OS's.
        raise BadModel(
            f"cannot download the model {name} ({type(error).__name__}); --model fast needs no download"
        ) from error


def _convert_encoder(config: dict[str, Any], path: Path, folder: Path) -> None:
    from safetensors.numpy import load_file

    from segue.models.bert import quantised_bert

    if (config.get("model_type"), config.get("hidden_act")) != ("bert", "gelu"):
        raise BadModel(f"the quantised encoder takes BERT models, not {config.get('model_type')}")
    weights = {
        name.removeprefix("bert."): array.astype(np.float32, copy=False)
        for name, array in load_file(path).items()
    }
    (folder / "encoder.onnx").write_bytes(quantised_bert(config, weights))
    np.save(folder / "tokens.npy", weights["embeddings.word_embeddings.weight"])
    np.save(
        folder / "positions.npy",
        weights["embeddings.position_embeddings.weight"]
        + weights["embeddings.token_type_embeddings.weight"][0],
    )
