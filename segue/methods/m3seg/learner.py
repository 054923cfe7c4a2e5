"""The paper's segment encoder: one Transformer layer, trained with InfoNCE on a single transcript."""

import math

import numpy as np
from numpy.typing import NDArray
from tqdm import trange

from segue.engine.scorer import Floats
from segue.schemas.errors import needs_extra

with needs_extra("train"):
    import torch
    from torch import Tensor, nn

STEPS = 60
SPANS_IN_A_STEP = 64
SPAN_UNITS = (4, 48)
# A step's spans come from one stretch of the transcript, so that they share its keys and values.
STRETCH_UNITS = 128
RATE = 3e-4
TEMPERATURE = 0.1
SPANS_IN_A_PASS = 256


class SegmentEncoder(nn.Module):
    """y = E(r_i..j): a Transformer layer's output at a summary slot, which starts as the span's mean.

    No other position's output is used, so none is computed.
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        self.layer = nn.TransformerEncoderLayer(
            width, math.gcd(width, 8), dim_feedforward=width, dropout=0.0, batch_first=True
        )

    def forward(self, vectors: Tensor, starts: Tensor, ends: Tensor) -> Tensor:
        """A vector for each span `vectors[start:end]`."""
        layer = self.layer
        positions = torch.arange(len(vectors), device=vectors.device)
        inside = (positions >= starts[:, None]) & (positions < ends[:, None])
        slots = inside.float() @ vectors / (ends - starts)[:, None]
        attended, _ = layer.self_attn(slots, vectors, vectors, attn_mask=~inside, need_weights=False)
        slots = layer.norm1(slots + attended)
        return nn.functional.normalize(
            layer.norm2(slots + layer.linear2(layer.linear1(slots).relu())), dim=-1
        )


def info_nce(spans: Tensor, positives: Tensor, negatives: Tensor) -> Tensor:
    """The paper's L_sm: each span against one sentence of its own, and one from the rest."""
    logits = torch.stack([(spans * positives).sum(-1), (spans * negatives).sum(-1)], 1) / TEMPERATURE
    return -logits.log_softmax(1)[:, 0].mean()


class Learner:
    """A segment encoder fitted to one transcript's sentence vectors, with no labels."""

    def __init__(self, vectors: Floats, device: str = "cpu", steps: int = STEPS) -> None:
        # The layer's starting weights expect inputs of variance one.
        self._vectors = torch.from_numpy(vectors * vectors.shape[1] ** 0.5).to(device)
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(0)
            self.encoder = SegmentEncoder(vectors.shape[1]).to(device)
        self.losses: list[float] = []
        if len(vectors) > 2 * SPAN_UNITS[0]:
            with torch.enable_grad():
                self._fit(torch.from_numpy(vectors).to(device), steps)

    def _fit(self, sentences: Tensor, steps: int) -> None:
        rng, count = np.random.default_rng(0), len(sentences)
        stretch, longest = min(count, STRETCH_UNITS), min(count // 2, SPAN_UNITS[1])
        optimiser = torch.optim.Adam(self.encoder.parameters(), RATE, fused=True)
        for _ in trange(steps, desc="InfoNCE", leave=False, delay=3, disable=None):
            first = rng.integers(count - stretch + 1)
            lengths = rng.integers(SPAN_UNITS[0], longest + 1, SPANS_IN_A_STEP)
            starts = first + rng.integers(stretch - lengths + 1)
            others = rng.integers(count - lengths)
            loss = info_nce(
                self._encode(starts, starts + lengths),
                sentences[starts + rng.integers(lengths)],
                sentences[others + lengths * (others >= starts)],
            )
            optimiser.zero_grad()
            torch.autograd.backward(loss)
            optimiser.step()
            self.losses.append(loss.item())

    def spans(self, starts: NDArray[np.int64], ends: NDArray[np.int64]) -> Floats:
        """A unit vector for each span. Spans that follow one another should lie near each other."""
        parts = [slice(first, first + SPANS_IN_A_PASS) for first in range(0, len(starts), SPANS_IN_A_PASS)]
        with torch.no_grad():
            return torch.cat([self._encode(starts[part], ends[part]) for part in parts]).cpu().numpy()

    def _encode(self, starts: NDArray[np.int64], ends: NDArray[np.int64]) -> Tensor:
        first, device = int(starts.min()), self._vectors.device
        edges = (torch.from_numpy(edge - first).to(device) for edge in (starts, ends))
        encoded: Tensor = self.encoder(self._vectors[first : ends.max()], *edges)
        return encoded
