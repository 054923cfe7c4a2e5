"""Trains the probe of `best`, on the gaps that the judge is unsure of."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from platformdirs import user_cache_path
from tqdm import tqdm
from xxhash import xxh3_128_hexdigest

from segue.corpora.documents import Document
from segue.engine import Options
from segue.engine.scorer import Floats, Scorer
from segue.engine.vectors import logit
from segue.methods.fused.config import Review
from segue.methods.fused.probe import sides
from segue.models.language_model import LanguageModel
from segue.schemas.inputs import Profile
from segue.training.fused.dataset import NEAR_WORDS
from segue.training.fused.recording import record

RIDGE = 15.0
# The spread of the probe's corrections over its training gaps, in logits.
SPREAD = 1.0


class CachedLanguageModel(LanguageModel):
    """Keeps each reading on disk at half precision, so that only a first training run pays for it."""

    def read(self, before: str, after: str) -> Floats:
        key = xxh3_128_hexdigest(f"{before}\0{after}".encode())
        path = user_cache_path("segue") / "readings" / self.folder.name / key
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.with_suffix(".draft").write_bytes(super().read(before, after).astype(np.float16).tobytes())
            path.with_suffix(".draft").replace(path)
        return np.fromfile(path, np.float16).astype(np.float32)


class Example(NamedTuple):
    texts: tuple[str, str]
    judged: float
    change: bool


def doubtful_gaps(
    documents: Sequence[Document], scorer: Scorer[Any], reviews: Mapping[Profile, Review]
) -> Iterator[Example]:
    """The gaps that would be reviewed, less those that are neither at a boundary nor clear of one."""
    for document in documents:
        review = reviews.get(document.profile, reviews["podcast"])
        recording = record(document.events(), Options(profile=document.profile), scorer)
        head, near = recording.head("normal"), NEAR_WORDS[document.profile]
        logits = logit(head.confidence)
        boundaries = np.array(document.offsets())[document.boundaries()]
        for gap in np.flatnonzero(review.wanted(logits, head.ahead)).tolist():
            distance = np.abs(boundaries - recording.units[gap].offset).min(initial=10 * near)
            texts = sides(recording.units, gap, recording.horizons[gap])
            if texts and not near < distance < 2 * near:
                yield Example(texts, float(logits[gap]), bool(distance <= near))


def train_probe(corpora: Sequence[tuple[Iterator[Example], int]], language_model: LanguageModel) -> Floats:
    """Ridge regression on what the judge gets wrong, with so many gaps a corpus. The bias comes last."""
    parts = [list(islice(examples, count)) for examples, count in corpora]
    examples = [example for part in parts for example in part]
    readings = np.stack(
        [language_model.read(*example.texts) for example in tqdm(examples, "reading", disable=None)]
    )
    # Each corpus has a rate of changes of its own, which the probe must not learn to tell from its subject.
    known = np.column_stack(
        [[example.judged for example in examples], np.eye(len(parts)).repeat(list(map(len, parts)), axis=0)]
    )
    errors = np.array([example.change for example in examples], float)
    errors -= known @ np.linalg.lstsq(known, errors)[0]
    mean, scale = readings.mean(axis=0), readings.std(axis=0) + 1e-6
    inputs = (readings - mean) / scale
    width = inputs.shape[1]
    weights = np.linalg.solve(inputs.T @ inputs + RIDGE * width * np.eye(width), inputs.T @ errors)
    weights *= SPREAD / ((inputs @ weights).std() + 1e-9) / scale
    return np.append(weights, -mean @ weights).astype(np.float32)
