"""Distils a sentence encoder into static token vectors, whose sum stands in for it."""

from collections.abc import Sequence
from itertools import chain
from pathlib import Path

import numpy as np
import torch
from torch.nn import functional
from tqdm import trange

from segue.methods.fused.config import TOPIC_WIDTH
from segue.methods.fused.lexicon import Lexicon
from segue.models.encoder import Encoder
from segue.training.fused.sources import Source

UNITS_PER_SOURCE = 60_000
UNITS_PER_STEP = 2048
STEPS = 600
TEACHER_LANGUAGE = "en"
# Smooth inverse frequency (Arora et al., 2017): a token this common starts at half weight.
HALF_WEIGHT_FREQUENCY = 1e-3


def distil(sources: Sequence[Source], encoder: Encoder, folder: Path, seed: int) -> None:
    """Write `tokens.npy` and the tokenizer. The encoder teaches only on text in its own language."""
    rng = np.random.default_rng(seed)
    lexicon, size = Lexicon(encoder.tokenizer), encoder.tokenizer.get_vocab_size()
    frequencies = np.zeros(size)
    texts: dict[str, list[int]] = {}
    for source in sources:
        units = list(
            {unit.text: unit for transcript in source.transcripts for unit in transcript.units}.values()
        )
        rows = lexicon.read([units[index] for index in rng.permutation(len(units))[:UNITS_PER_SOURCE]])
        tokens = [list(chain.from_iterable(lexicon.tokens[row] for row in unit)) for unit in rows.tolist()]
        counts = np.bincount(list(chain.from_iterable(tokens)), minlength=size)
        frequencies = np.maximum(frequencies, counts / counts.sum())
        if source.language == TEACHER_LANGUAGE:
            texts |= {
                text: ids for text, ids in zip(lexicon.texts(rows), tokens, strict=True) if len(ids) > 3
            }

    targets = torch.from_numpy(encoder.embed(list(texts)))
    alone = torch.from_numpy(
        encoder.embed([str(encoder.tokenizer.id_to_token(token)).removeprefix("##") for token in range(size)])
    )
    axes = torch.linalg.eigh(targets.T.cov() + alone.T.cov())[1][:, -TOPIC_WIDTH:]
    targets = functional.normalize((targets - targets.mean(0)) @ axes)
    weights = torch.from_numpy(HALF_WEIGHT_FREQUENCY / (HALF_WEIGHT_FREQUENCY + frequencies)).float()
    table = (
        (functional.normalize((alone - alone.mean(0)) @ axes) * weights[:, None])
        .contiguous()
        .requires_grad_()
    )

    bags = list(texts.values())
    # These steps move a rare token only a little, so it keeps what the encoder says of it alone.
    optimiser = torch.optim.Adagrad([table], lr=0.02, initial_accumulator_value=0.05)
    for _ in trange(STEPS, desc="distilling", disable=None):
        picks = rng.integers(len(bags), size=UNITS_PER_STEP)
        batch = [bags[pick] for pick in picks.tolist()]
        starts = torch.from_numpy(np.cumsum([0, *map(len, batch)])[:-1])
        tokens_in_batch = torch.from_numpy(np.fromiter(chain.from_iterable(batch), np.int64))
        sums = functional.embedding_bag(tokens_in_batch, table, starts, mode="sum")
        optimiser.zero_grad()
        torch.autograd.backward(-functional.cosine_similarity(sums, targets[picks]).sum())
        optimiser.step()

    vectors = table.detach().numpy()
    folder.mkdir(parents=True, exist_ok=True)
    np.save(
        folder / "tokens.npy",
        np.rint(vectors / np.percentile(np.abs(vectors), 99.99) * 127).clip(-127, 127).astype(np.int8),
    )
    encoder.tokenizer.save(str(folder / "tokenizer.json"), pretty=False)
