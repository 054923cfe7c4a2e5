"""The fused model's two networks. Serving runs their ONNX exports."""

from collections.abc import Collection

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from segue.methods.fused.background import BACKGROUND_SIGNALS
from segue.methods.fused.config import (
    LOCAL_STEPS,
    LOCAL_WIDTH,
    OWN_WIDTH,
    STATE_WIDTH,
    TOPIC_STEPS,
    TOPIC_WIDTH,
)
from segue.methods.fused.features import LEAD_IN, PAST, PROFILES, SIGNAL_COLUMNS, SIGNALS, mass

CUE_WIDTH = 32
MEANING_WIDTH = 32
JUDGE_WIDTH = 48
# The spans, in words, that are pooled on each side of a gap. Weights fall linearly with distance.
LEFT_SPANS = (15.0, 60.0, 200.0, 800.0)
RIGHT_SPANS = (10.0, 50.0, 400.0)
_LEFT, _RIGHT = len(LEFT_SPANS), len(RIGHT_SPANS)
_COHESION = _LEFT * _RIGHT + 2 * (_LEFT + _RIGHT) + 2 * _RIGHT + 3
_LINKS = _LEFT * _RIGHT + _RIGHT


class Reader(nn.Module):
    """Reads each unit once: its topic vector, its cues, and the rolling LSTM's state after it."""

    def __init__(self, width: int, cues: int, dropout: float = 0.0, without: Collection[str] = ()) -> None:
        super().__init__()
        self.without = without
        self.centred = "background" not in without
        self.signals = SIGNALS + BACKGROUND_SIGNALS * self.centred
        self.topic = nn.Linear(width, TOPIC_WIDTH)
        self.meaning = nn.Linear(width, MEANING_WIDTH)
        self.cues = nn.Embedding(cues, CUE_WIDTH, padding_idx=0)
        nn.init.zeros_(self.cues.weight)
        self.own = nn.Linear(MEANING_WIDTH + CUE_WIDTH + self.signals, OWN_WIDTH)
        self.lstm = nn.LSTM(OWN_WIDTH + self.signals, STATE_WIDTH)
        self.guesses = nn.Linear(LOCAL_WIDTH, 1 + len(PROFILES))
        self.dropout = nn.Dropout(dropout)

    def project(self, vectors: Tensor) -> Tensor:
        """The segment encoder's view of a unit. InfoNCE trains it, before the rest."""
        projected = self.topic(vectors)
        topics: Tensor = projected / ((projected * projected).sum(-1, keepdim=True) + 1e-9).sqrt()
        return topics

    def step(
        self, vectors: Tensor, cues: Tensor, signals: Tensor, state: tuple[Tensor, Tensor] | None
    ) -> tuple[Tensor, Tensor, tuple[Tensor, Tensor]]:
        """[time, stream, ...] to each unit's local features, its guesses, and the state after the last."""
        meaning = torch.relu(self.meaning(vectors * 4))
        if self.training:
            # A negated cue counts, but its vector learns nothing from this unit.
            learning, fixed = (
                functional.embedding_bag(ids.flatten(0, 1).clamp(min=0), table, mode="sum", padding_idx=0)
                for ids, table in ((cues, self.cues.weight), (-cues, self.cues.weight.detach()))
            )
            cued = (learning + fixed).view(*cues.shape[:2], -1)
        else:
            cued = self.cues(cues).float().sum(2)
        for name in SIGNAL_COLUMNS.keys() & self.without:
            kept = np.ones(self.signals, np.float32)
            kept[SIGNAL_COLUMNS[name]] = 0
            signals = signals * torch.from_numpy(kept).to(signals.device)
        if "cues" in self.without:
            cued = cued * 0
        if "meaning" in self.without:
            meaning = meaning * 0
        own = torch.tanh(self.own(torch.cat([self.dropout(torch.cat([meaning, cued], 2)), signals], 2)))
        rolled, after = self.lstm(torch.cat([own, signals], 2), state)
        local = torch.cat([own, rolled * 0 if "lstm" in self.without else rolled], 2)
        return local, self.guesses(local), after

    def forward(
        self, vectors: Tensor, cues: Tensor, signals: Tensor, hidden: Tensor, cell: Tensor
    ) -> tuple[Tensor, ...]:
        local, guesses, after = self.step(vectors, cues, signals, (hidden, cell))
        topics = () if self.centred else (self.project(vectors),)
        return *topics, local, guesses[..., 0], guesses[..., 1:], *after


class Projector(nn.Module):
    """A reader's topic vectors alone. They are set against the stream's background before the rest runs."""

    def __init__(self, reader: Reader) -> None:
        super().__init__()
        self.reader = reader

    def forward(self, vectors: Tensor) -> Tensor:
        return self.reader.project(vectors)


class Judge(nn.Module):
    """Rates the gaps of a window, all as seen from the window's end."""

    spans: Tensor

    def __init__(self, dropout: float = 0.0, without: Collection[str] = ()) -> None:
        super().__init__()
        self.without = without
        self.register_buffer("spans", torch.tensor(LEFT_SPANS + RIGHT_SPANS)[:, None], persistent=False)
        self.evidence = nn.Linear(LOCAL_WIDTH + _COHESION + _LINKS, JUDGE_WIDTH)
        self.mix = nn.Linear(6 * JUDGE_WIDTH, 64)
        self.verdict = nn.Linear(64, 4)
        nn.init.constant_(self.verdict.bias, -3.0)
        self.dropout = nn.Dropout(dropout)

    def forward(self, topics: Tensor, local: Tensor, words: Tensor, content: Tensor, links: Tensor) -> Tensor:
        """Logits [view, rated gap, topic or sub-topic, at the gap or near it]. Padding has no words."""
        with torch.no_grad():
            reach = self._reach(words)
            cohesion = self._cohesion(topics, reach, mass(words, content))
            crossing = self._crossing(links, reach, content)
            if "mig" in self.without:
                cohesion = cohesion * 0
            if "links" in self.without:
                crossing = crossing * 0
        present = words[:, PAST - LEAD_IN :, None].clamp(max=1)
        inputs = torch.cat([self.dropout(local * (1 / LOCAL_STEPS)), cohesion, crossing], 2)
        evidence = torch.relu(self.evidence(inputs)) * present
        following = reach[:, :, _LEFT + 1 :, PAST - LEAD_IN :] * present.transpose(1, 2)[:, None]
        pooled = (following / (following.sum(3, keepdim=True) + 1)).flatten(1, 2) @ evidence
        padded = functional.pad(evidence, (0, 0, 1, 2))
        around = [
            padded[:, :-3],
            evidence,
            padded[:, 2:-1],
            padded[:, 3:],
            pooled.reshape(evidence.shape[0], -1, 2 * JUDGE_WIDTH),
        ]
        logits: Tensor = self.verdict(torch.relu(self.mix(torch.cat(around, 2))))
        return logits.reshape(logits.shape[0], -1, 2, 2)

    def _reach(self, words: Tensor) -> Tensor:
        """[view, rated gap, span, unit]: how much of each span of each gap a unit is."""
        ends = words.cumsum(1)
        starts = ends - words
        gaps = starts[:, PAST - LEAD_IN :, None]
        after, before = starts[:, None] - gaps, gaps - ends[:, None]
        # A unit on the other side of the gap is put far out of any span.
        distances = [side.abs() - 1e4 * side.clamp(max=0) for side in (before, after)]
        return torch.relu(
            1
            - torch.cat(
                [
                    distances[0][:, :, None] / self.spans[:_LEFT],
                    distances[1][:, :, None] / self.spans[_LEFT:],
                ],
                2,
            )
        )

    def _cohesion(self, topics: Tensor, reach: Tensor, masses: Tensor) -> Tensor:
        """Cosines between the spans on either side, their MIG, and how coherent each span is."""
        gram = topics @ topics.transpose(1, 2) * (1 / TOPIC_STEPS**2)
        weights = reach * masses[:, None, None]
        with_units = (weights.flatten(1, 2) @ gram).reshape(weights.shape)
        products = with_units @ weights.transpose(2, 3)
        norms = ((products * torch.eye(_LEFT + _RIGHT, device=products.device)).sum(3) + 1e-3).sqrt()
        totals = weights.sum(3)
        cosines = products[:, :, :_LEFT, _LEFT:] / (norms[:, :, :_LEFT, None] * norms[:, :, None, _LEFT:])
        # M3Seg's mutual information gap: how much more alike the two sides get if the gap moves by one.
        across = cosines[:, :, 1]
        mig = (
            torch.cat([across[:, :1], across[:, :-1]], 1)
            + torch.cat([across[:, 1:], across[:, -1:]], 1)
            - 2 * across
        )
        # The best match of what follows with one earlier unit: a return to a point is no change.
        earlier = reach[:, :, 2:3] * masses[:, None, None].clamp(max=4) * 0.25
        echo = (with_units[:, :, _LEFT:] * (earlier * 2).clamp(max=1)).amax(3) / norms[:, :, _LEFT:]
        rated = masses[:, PAST - LEAD_IN :, None]
        seen = totals[:, :, -1:]
        return torch.cat(
            [
                (cosines.flatten(2) - 0.3) * 4,
                (norms / (totals + 1) - 0.5) * 3,
                totals / (totals + self.spans[:, 0] * 0.2) * 2 - 1,
                mig * 4,
                (echo - 0.3) * 4,
                rated * 0.1,
                5 / (5 + seen),
                20 / (20 + seen),
            ],
            2,
        )

    def _crossing(self, links: Tensor, reach: Tensor, content: Tensor) -> Tensor:
        """The share of the content words after a gap that take up words from before it, or after it."""
        following = reach[:, :, _LEFT:, PAST - LEAD_IN :]
        taken_up = (following.flatten(1, 2) @ links).reshape(reach[:, :, _LEFT:].shape)
        sources = torch.cat([reach[:, :, :_LEFT], reach[:, :, -1:]], 2)
        said = (following * content[:, None, None, PAST - LEAD_IN :]).sum(3, keepdim=True)
        return ((taken_up @ sources.transpose(2, 3)) * 3 / (said + 2)).flatten(2)


class Fused(nn.Module):
    def __init__(self, width: int, cues: int, dropout: float = 0.0, without: Collection[str] = ()) -> None:
        super().__init__()
        self.reader = Reader(width, cues, dropout, without)
        self.judge = Judge(dropout / 2, without)
