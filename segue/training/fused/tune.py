"""Chooses each profile's thresholds on dev transcripts, and calibrates its confidence."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from msgspec.structs import replace

from segue.corpora.documents import Document
from segue.engine import Options
from segue.engine.decide import Course, Gaps, cuts
from segue.engine.scorer import Head, Scorer, Tuning
from segue.engine.vectors import sigmoid
from segue.evaluation.metrics import Summary, correctness, summarise, tally
from segue.methods.fused.config import Setting
from segue.schemas.inputs import Granularity, Profile
from segue.training.fused.recording import record

THRESHOLDS = [round(step * 0.025, 3) for step in range(2, 33)]
SECONDS: dict[Profile, dict[str, list[float]]] = {
    "news": {"reach": [5, 8, 12, 20], "shortest": [3, 6, 10, 15]},
    "auto": {"reach": [8, 15, 25, 40], "shortest": [6, 15, 30, 60]},
    "meeting": {"reach": [15, 25, 40], "shortest": [20, 30, 45, 60]},
    "podcast": {"reach": [15, 25, 40], "shortest": [20, 30, 45, 60]},
}
# Inside the 0.7 to 1.4 that users are promised, with room for other data.
COUNT_RATIOS = (0.8, 1.25)
RELATIVE_COUNTS: dict[Granularity, float] = {"coarse": 0.5, "fine": 1.9}


class Rated:
    """A document with its gaps rated once, to be decided under many settings."""

    def __init__(self, document: Document, scorer: Scorer[Any], granularity: Granularity = "normal") -> None:
        self.document = document
        self.offsets = document.offsets()
        self._options = Options(profile=document.profile, granularity=granularity)
        self._recording = record(document.events(), self._options, scorer)
        heads = [part.head(granularity) for part in self._recording.ratings]
        self._head = Head(*map(np.concatenate, zip(*heads, strict=True)))

    def boundaries(self, setting: Setting) -> dict[int, float]:
        """Each boundary's offset and confidence."""
        units, horizons = self._recording.units, self._recording.horizons
        tunings = [Tuning(setting.threshold, setting.reach, setting.shortest)] * len(horizons)
        found, _ = cuts(Gaps(units, 0, horizons, self._head, tunings), Course(), self._options)
        return {units[cut.gap].offset: cut.confidence for cut in found}


Corpora = Mapping[str, Sequence[Rated]]


def summaries(corpora: Corpora, setting: Setting) -> dict[str, Summary]:
    return {
        name: summarise(
            [
                tally(rated.document, list(rated.boundaries(setting)), offsets=rated.offsets)
                for rated in corpus
            ]
        )
        for name, corpus in corpora.items()
    }


def best_setting(corpora: Corpora, profile: Profile) -> Setting:
    """The best F1 less Pk over a profile's corpora, with every count ratio kept in range."""

    def merit(setting: Setting) -> float:
        low, high = COUNT_RATIOS
        return sum(
            result.f1 - result.pk - max(0, low - result.count_ratio, result.count_ratio - high)
            for result in summaries(corpora, setting).values()
        )

    def with_best_threshold(setting: Setting) -> Setting:
        merits = [merit(replace(setting, threshold=threshold)) for threshold in THRESHOLDS]
        # Dev sets are small, so a broad optimum is worth more than a lucky one.
        smooth = np.convolve(np.pad(merits, 1, mode="edge"), [1, 2, 1], mode="valid")
        return replace(setting, threshold=THRESHOLDS[smooth.argmax()])

    setting = with_best_threshold(Setting(**{name: values[1] for name, values in SECONDS[profile].items()}))
    for name, values in SECONDS[profile].items():
        setting = max((replace(setting, **{name: value}) for value in values), key=merit)
    return with_best_threshold(setting)


def tune(
    documents: Mapping[str, Sequence[Document]], scorer: Scorer[Any], profile: Profile
) -> dict[Granularity, Setting]:
    """A profile's settings. `scorer` must not be calibrated yet."""
    topics, sub_topics = (
        {name: [Rated(document, scorer, level) for document in corpus] for name, corpus in documents.items()}
        for level in ("normal", "fine")
    )
    normal = best_setting(topics, profile)
    counts = _counts(topics, normal)
    coarse = _with_counts(
        topics, replace(normal, shortest=2 * normal.shortest), counts * RELATIVE_COUNTS["coarse"]
    )
    fine = replace(normal, reach=round(normal.reach * 0.6), shortest=round(normal.shortest * 0.6))
    fine = _with_counts(sub_topics, fine, counts * RELATIVE_COUNTS["fine"])
    calibration = _calibration(topics, normal, sub_topics=False)
    return {
        "coarse": _calibrated(coarse, *calibration),
        "normal": _calibrated(normal, *calibration),
        "fine": _calibrated(fine, *_calibration(sub_topics, fine, sub_topics=True)),
    }


def _counts(corpora: Corpora, setting: Setting) -> np.ndarray:
    return np.array(
        [1 + sum(len(rated.boundaries(setting)) for rated in corpus) for corpus in corpora.values()]
    )


def _with_counts(corpora: Corpora, setting: Setting, wanted: np.ndarray) -> Setting:
    candidates = (
        replace(setting, threshold=threshold) for threshold in [0.02, 0.035, *THRESHOLDS, 0.85, 0.9]
    )
    return min(candidates, key=lambda candidate: abs(np.log(_counts(corpora, candidate) / wanted).mean()))


def _calibration(corpora: Corpora, setting: Setting, sub_topics: bool) -> tuple[float, float]:
    """Platt scaling of the boundaries found, with each corpus weighing the same."""
    rows = []
    for corpus in corpora.values():
        outcomes: list[tuple[float, bool]] = []
        for rated in corpus:
            found = rated.boundaries(setting)
            outcomes += zip(found.values(), correctness(rated.document, list(found), sub_topics), strict=True)
        rows += [(_logit(confidence), 1.0, right, 100 / len(outcomes)) for confidence, right in outcomes]
    table = np.array(rows).reshape(-1, 4)
    inputs, right, weights = table[:, :2], table[:, 2], table[:, 3]
    identity = np.array([1.0, 0.0])
    line = identity.copy()
    # Logistic regression, pulled a little towards no change, which keeps a tiny dev set from running away.
    # Steps under this bound on the curvature cannot overshoot.
    curvature = inputs.T * (weights / 4) @ inputs + np.eye(2)
    for _ in range(300):
        errors = sigmoid(inputs @ line) - right
        line -= np.linalg.solve(curvature, inputs.T @ (weights * errors) + line - identity)
    return max(0.2, round(float(line[0]), 3)), round(float(line[1]), 3)


def _calibrated(setting: Setting, slope: float, bias: float) -> Setting:
    threshold = 1 / (1 + np.exp(-slope * _logit(setting.threshold) - bias))
    return replace(setting, threshold=round(float(threshold), 4), slope=slope, bias=bias)


def _logit(probability: float) -> float:
    return float(np.log((probability + 1e-6) / (1 - probability + 1e-6)))
