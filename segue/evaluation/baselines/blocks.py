"""What the baselines share: blocks of lines, and how many boundaries to expect."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from segue.corpora.documents import Document
from segue.engine.scorer import Floats
from segue.engine.vectors import unit_length
from segue.methods.m3seg.tiling import depth_scores
from segue.schemas.inputs import Profile

BLOCK_WORDS = 20
TYPICAL_SEGMENT_WORDS: dict[Profile, int] = {"news": 200, "meeting": 700, "podcast": 900, "auto": 500}


class Blocks(NamedTuple):
    """A document as runs of whole lines. Single utterances are often too short to compare."""

    texts: list[str]
    offsets: list[int]

    @classmethod
    def of(cls, document: Document, words: int = BLOCK_WORDS) -> "Blocks":
        blocks = cls([], [])
        for line, offset in zip(document.lines, document.offsets(), strict=False):
            if not blocks.offsets or offset - blocks.offsets[-1] >= words:
                blocks.texts.append(line.text)
                blocks.offsets.append(offset)
            else:
                blocks.texts[-1] += f" {line.text}"
        return blocks


@dataclass
class Task:
    documents: list[Document]
    train: list[Document] | None
    language_model: str | None

    @cached_property
    def segment_words(self) -> float:
        """The mean length of a segment in `train`, or else a typical one for the kind of speech."""
        if not self.train:
            return TYPICAL_SEGMENT_WORDS[self.documents[0].profile]
        words = sum(document.offsets()[-1] for document in self.train)
        return max(1.0, words / sum(len(document.boundaries()) + 1 for document in self.train))

    def expected(self, document: Document) -> int:
        """How many boundaries a document of this length usually has."""
        return max(0, round(document.offsets()[-1] / self.segment_words) - 1)

    def highest(self, document: Document, scores: Floats, offsets: Sequence[int]) -> list[int]:
        """The offsets of as many of the highest scores as are expected."""
        best = np.argsort(-scores, kind="stable")[: self.expected(document)]
        return sorted(offsets[index] for index in best.tolist() if np.isfinite(scores[index]))

    def deepest(self, document: Document, blocks: Blocks, vectors: Floats) -> list[int]:
        """TextTiling on a vector for each block, with windows of a third of a segment."""
        if len(vectors) < 2:
            return []
        window = max(2, round(self.segment_words / 3 * len(vectors) / document.offsets()[-1]))
        sums = np.concatenate([np.zeros_like(vectors[:1]), vectors.cumsum(axis=0)])
        gaps = np.arange(1, len(vectors))
        before = unit_length(sums[gaps] - sums[np.maximum(gaps - window, 0)])
        after = unit_length(sums[np.minimum(gaps + window, len(vectors))] - sums[gaps])
        return self.highest(
            document, depth_scores((before * after).sum(axis=1), window // 4), blocks.offsets[1:]
        )
