"""Any Hugging Face encoder, frozen, with the four ways of pooling its tokens that the paper compares."""

import json
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from tqdm import tqdm

from segue.engine.scorer import Floats
from segue.schemas import BadModel, BadOptions
from segue.schemas.errors import needs_extra

with needs_extra("train"):
    import torch
    import transformers

POOLINGS = ("mean", "max", "cls")
MOST_TOKENS = 128
TOKENS_PER_BATCH = 1024

Loaded = TypeVar("Loaded")


def _cache_first(load: Callable[[bool], Loaded]) -> Loaded:
    """Left alone, transformers asks the hub for news of a model that it already has."""
    try:
        return load(True)
    except (OSError, ValueError):
        return load(False)


def load_pretrained(kind: str, name: str, device: str = "cpu") -> tuple[Any, Any]:
    """A frozen model of a transformers auto class, and its tokenizer. It reads no pickle and runs no code."""
    if device == "cuda" and not torch.cuda.is_available():
        raise BadOptions("--device cuda needs a GPU that torch can use")
    transformers.logging.set_verbosity_error()  # type: ignore[no-untyped-call]
    transformers.logging.disable_progress_bar()  # type: ignore[no-untyped-call]

    def load(cached: bool) -> tuple[Any, Any]:
        settings = {"trust_remote_code": False, "local_files_only": cached}
        model = getattr(transformers, kind).from_pretrained(
            name, use_safetensors=True, dtype=torch.float32, **settings
        )
        return model, transformers.AutoTokenizer.from_pretrained(name, **settings)

    try:
        model, tokenizer = _cache_first(load)
    except (OSError, ValueError) as error:
        raise BadModel(f"cannot load '{name}': {str(error).splitlines()[0]}") from error
    return model.to(device).eval().requires_grad_(False), tokenizer


class Pretrained:
    """Embeds texts. `bf16` is up to three times as fast on a CPU that has it, and far slower on others."""

    def __init__(self, name: str, device: str = "cpu", bf16: bool = False) -> None:
        self.name = name
        self._model, self._tokenizer = load_pretrained("AutoModel", name, device)
        if bf16:
            self._model.to(torch.bfloat16)

    def pooled(self, texts: Sequence[str]) -> Iterator[tuple[list[str], Floats]]:
        """Batches of the distinct texts, with their vectors: [text, pooling of `POOLINGS`, dimension]."""
        distinct = list(dict.fromkeys(texts))
        if not distinct:
            return
        encoded = self._tokenizer(distinct, truncation=True, max_length=MOST_TOKENS)["input_ids"]
        # Texts of one length need no padding, which would cost time and enter the pooling.
        by_length: dict[int, list[int]] = {}
        for number, tokens in enumerate(encoded):
            by_length.setdefault(len(tokens), []).append(number)
        with tqdm(total=sum(map(len, encoded)), desc=self.name, unit="token", delay=3, disable=None) as bar:
            for length, numbers in by_length.items():
                size = TOKENS_PER_BATCH // length
                for first in range(0, len(numbers), size):
                    batch = numbers[first : first + size]
                    tokens = torch.tensor([encoded[number] for number in batch], device=self._model.device)
                    states = self._model(input_ids=tokens).last_hidden_state.float()
                    pooled = torch.stack([states.mean(1), states.amax(1), states[:, 0]], 1)
                    bar.update(tokens.numel())
                    yield [distinct[number] for number in batch], pooled.cpu().numpy()

    def embed(self, texts: Sequence[str], pooling: str = "mean") -> Floats:
        """One vector for each text."""
        column = POOLINGS.index(pooling)
        vectors: dict[str, Floats] = {}
        for batch, pooled in self.pooled(texts):
            vectors.update(zip(batch, pooled[:, column].copy(), strict=True))
        return np.stack([vectors[text] for text in texts])


@lru_cache(maxsize=2)
def shared_pretrained(name: str, device: str) -> Pretrained:
    return Pretrained(name, device)


def own_pooling(name: str) -> str:
    """The pooling that a Sentence-BERT model was trained with."""
    try:
        path = _cache_first(
            lambda cached: transformers.utils.hub.cached_file(
                name, "1_Pooling/config.json", local_files_only=cached
            )
        )
        config = json.loads(Path(path or "").read_bytes())
    except (OSError, ValueError) as error:
        raise BadOptions(f"--pooling sentence needs a Sentence-BERT encoder, and '{name}' is none") from error
    if config.get("pooling_mode_cls_token") or config.get("pooling_mode") == "cls":
        return "cls"
    return "max" if config.get("pooling_mode_max_tokens") or config.get("pooling_mode") == "max" else "mean"
