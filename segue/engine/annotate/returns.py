"""Links a segment to the latest earlier one on the same story."""

from collections.abc import Iterable
from zlib import crc32

import numpy as np
from msgspec import field

from segue.engine.annotate.base import Annotator, Context, Draft, Passage
from segue.engine.annotate.matcher import stem_of
from segue.schemas import OutputEvent

REMEMBERED_CHAPTERS = 200
TERMS = 20
# Two segments' likeness is the cosine of their vectors, with this share for that of their terms.
TERMS_SHARE = 0.3
SAME_STORY = 0.56
# The topics of one meeting or podcast share its subject, and so are more alike than two news stories.
SAME_TOPIC = 0.72
# Without vectors, the terms alone decide, and they score this much lower.
TERMS_ALONE = 0.29
# The more chapters lie between, the more of them are alike by chance.
RECENT_CHAPTERS, AGE_COST, MOST_AGE_COST = 20, 0.08, 0.1
NEARLY_AS_ALIKE = 0.04
# Teasers and short stories are often taken for each other, so length counts too.
TELLING_WORDS, LONGEST_TEASER_WORDS, LINKED_WORDS = 50, 60, 30
_WEIGHT_STEPS = 255


def _row(width: int) -> np.dtype[np.void]:
    return np.dtype(
        [("index", "<u4"), ("terms", "<u2", TERMS), ("weights", "u1", TERMS), ("vector", "i1", width)]
    )


class Returns(Annotator):
    """Sums are of whole numbers, so they do not depend on how the units were batched."""

    slot = "returns"

    chapters: bytes = b""
    width: int = 0
    model: str = ""
    """The fingerprint of the scorer whose vectors these are."""
    total: list[int] = field(default_factory=list)
    """The open segment's vectors, summed."""
    words: int = 0

    def open(self, draft: Draft, ahead: Passage, context: Context) -> None:
        self._follow_model(ahead, context)
        if draft.kind == "topic":
            self._link(draft, self._row(draft, _summed(ahead)))

    def add(self, passage: Passage, context: Context) -> Iterable[tuple[int, OutputEvent]]:
        self._follow_model(passage, context)
        self.words += sum(unit.words for unit in passage.units)
        if self.width:
            self.total = (_summed(passage) + (self.total or 0)).tolist()
        return ()

    def close(self, draft: Draft, context: Context) -> None:
        row = self._row(draft, np.array(self.total or [0] * self.width))
        words, self.total, self.words = self.words, [], 0
        story = draft.kind == "topic" or (draft.kind == "preview" and words > LONGEST_TEASER_WORDS)
        if story and words >= LINKED_WORDS:
            self._link(draft, row)
        # A teaser is no telling.
        if draft.kind == "topic" and words >= TELLING_WORDS:
            self.chapters = (self.chapters + row.tobytes())[-REMEMBERED_CHAPTERS * row.itemsize :]

    def _follow_model(self, passage: Passage, context: Context) -> None:
        """Another model's vectors cannot be compared, so only the terms are kept."""
        if self.model != context.scorer.fingerprint:
            old = np.frombuffer(self.chapters, _row(self.width))
            self.width = 0 if passage.vectors is None else passage.vectors.shape[1]
            new = np.zeros(len(old), _row(self.width))
            for name in ("index", "terms", "weights"):
                new[name] = old[name]
            self.chapters, self.model, self.total = new.tobytes(), context.scorer.fingerprint, []

    def _row(self, draft: Draft, total: np.ndarray) -> np.ndarray:
        row = np.zeros(1, _row(self.width))
        stems: dict[int, float] = {}
        for term, weight in list(draft.terms.items())[:TERMS]:
            stem = crc32(stem_of(term).encode(errors="replace")) & 0xFFFF
            stems[stem] = stems.get(stem, 0.0) + weight
        length = sum(weight * weight for weight in stems.values()) ** 0.5 or 1.0
        row["index"] = draft.index
        row["terms"][0, : len(stems)] = list(stems)
        row["weights"][0, : len(stems)] = [
            round(weight / length * _WEIGHT_STEPS) for weight in stems.values()
        ]
        if self.width:
            row["vector"] = np.rint(total * (127 / max(1, np.abs(total).max())))
        return row

    def _link(self, draft: Draft, row: np.ndarray) -> None:
        if not self.chapters:
            return
        earlier = np.frombuffer(self.chapters, row.dtype)
        shared = (earlier["terms"][:, :, None] == row["terms"][0]) @ row["weights"][0].astype(np.int64)
        terms = (shared * earlier["weights"]).sum(axis=1) / _WEIGHT_STEPS**2
        vectors, vector = earlier["vector"].astype(np.int64), row["vector"][0].astype(np.int64)
        lengths = np.sqrt(np.square(vectors).sum(axis=1) * float(vector @ vector))
        least = SAME_STORY if draft.profile == "news" else SAME_TOPIC
        cosines = vectors @ vector / np.maximum(lengths, 1)
        likeness = np.where(lengths > 0, cosines + TERMS_SHARE * (terms - cosines), terms + TERMS_ALONE)
        ages = (draft.index - earlier["index"].astype(np.int64)) / RECENT_CHAPTERS
        margins = likeness - least - (AGE_COST * np.log(np.maximum(ages, 1))).clip(max=MOST_AGE_COST)
        (tellings,) = np.nonzero(margins >= 0)
        if len(tellings):
            # The latest, unless an earlier one is far more like it.
            near_best = tellings[margins[tellings] >= margins.max() - NEARLY_AS_ALIKE]
            draft.returns_to = int(earlier["index"][near_best[-1]])


def _summed(passage: Passage) -> np.ndarray:
    if passage.vectors is None:
        return np.zeros(0, np.int64)
    total: np.ndarray = np.array([unit.words for unit in passage.units]) @ passage.vectors
    return total
