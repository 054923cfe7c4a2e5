"""DialoGPT's baseline (Feng et al., 2021): a line that a causal LM finds hard to predict opens a topic."""

from typing import Any

import numpy as np
from tqdm import tqdm

from segue.engine.scorer import Floats
from segue.evaluation.baselines.blocks import Task
from segue.models.torch_encoder import load_pretrained

DEFAULT_MODEL = "distilbert/distilgpt2"
WINDOW_TOKENS = 256
CONTEXT_TOKENS = 32


def highest_losses(task: Task) -> list[list[int]]:
    model, tokenizer = load_pretrained("AutoModelForCausalLM", task.language_model or DEFAULT_MODEL)
    found = []
    for document in tqdm(task.documents, "language model", leave=False, disable=None):
        losses = line_losses(model, tokenizer, [line.text for line in document.lines])
        found.append(task.highest(document, losses[1:], document.offsets()[1:]))
    return found


def line_losses(model: Any, tokenizer: Any, texts: list[str]) -> Floats:
    """Each line's mean loss a token, given the lines just before it."""
    import torch

    # DialoGPT ends each turn with its end-of-text token, which makes other models forget their context.
    separator = tokenizer.eos_token if "dialogpt" in model.name_or_path.lower() else "\n"
    lines = tokenizer([text + separator for text in texts], add_special_tokens=False)["input_ids"]
    tokens = torch.tensor([token for line in lines for token in line])
    losses = np.zeros(len(tokens), np.float32)
    for first in range(1, len(tokens), WINDOW_TOKENS):
        context, end = min(first, CONTEXT_TOKENS), min(first + WINDOW_TOKENS, len(tokens))
        logits = model(input_ids=tokens[None, first - context : end - 1]).logits[0, context - 1 :]
        losses[first:end] = torch.nn.functional.cross_entropy(
            logits, tokens[first:end], reduction="none"
        ).numpy()
    owners = np.repeat(np.arange(len(lines)), [len(line) for line in lines])
    counts = np.maximum(np.bincount(owners, minlength=len(lines)), 1)
    return (np.bincount(owners, losses, len(lines)) / counts).astype(np.float32)
