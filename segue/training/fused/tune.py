"""Chooses each profile's thresholds on dev transcripts, and calibrates its confidence."""

import math
from collections.abc import Callable, Mapping, Sequence
from copy import copy
from typing import Any

import numpy as np
from msgspec.structs import replace

from segue.corpora.documents import Document
from segue.corpora.feeds import wall_of_text
from segue.engine import Options
from segue.engine.decide import Course, Gaps, cuts
from segue.engine.scorer import Scorer, Tuning
from segue.engine.vectors import logit, sigmoid
from segue.evaluation.metrics import Summary, correctness, summarise, tally
from segue.methods.fused.config import Setting
from segue.schemas import InputEvent
from segue.schemas.inputs import Granularity, Profile
from segue.training.fused.recording import record

THRESHOLDS = [round(1 / (1 + math.exp(-step / 5)), 4) for step in range(-15, 12)]
_NEWS: dict[str, list[float]] = {"reach": [8, 12, 20], "shortest": [3, 6, 10], "usual": [30, 45, 70]}
_TALK: dict[str, list[float]] = {"reach": [25, 40], "shortest": [20, 30, 45], "usual": [180, 240, 330]}
# The threshold may fall only so far, or a long talk on one subject would be cut at its every turn.
_LEANS: dict[str, list[float]] = {"give": [0.4, 0.8], "firm": [0, 0.5, 1.0, 1.75]}
CHOICES: dict[Profile, dict[str, list[float]]] = {
    "news": _NEWS | _LEANS,
    "auto": {name: sorted({*_NEWS[name], *_TALK[name]}) for name in _TALK} | _LEANS,
    "meeting": _TALK | _LEANS,
    "podcast": _TALK | _LEANS,
}
WALL_LOGITS = [step / 4 for step in range(9)]
COUNT_RATIOS = (0.7, 1.5)
# Confidence is calibrated on a few more boundaries than were labelled.
CALIBRATED_COUNT = 1.25
RELATIVE_COUNTS: dict[Granularity, float] = {"coarse": 0.5, "fine": 1.9}

Settled = Mapping[Profile, Mapping[Granularity, Setting]]


class Rated:
    """A document with its gaps rated once, to be decided under many settings."""

    def __init__(
        self,
        document: Document,
        scorer: Scorer[Any],
        feed: Callable[[Document], list[InputEvent]] = Document.events,
    ) -> None:
        self.document = document
        self.offsets = document.offsets()
        self._options = Options(profile=document.profile)
        self._recording = record(feed(document), self._options, scorer)
        self._head = self._recording.head("normal")
        self._others: list[Tuning | None] = []

    def scaled(self, level: Granularity, scale: Setting, settled: Settled) -> "Rated":
        """The same, calibrated by `scale`. A gap that sounds like a `settled` profile keeps its setting."""
        rated, head = copy(self), self._recording.head(level)
        heard = [profile for part in self._recording.ratings for profile in part.profiles or ()]
        settings = [settled[profile][level] if profile in settled else scale for profile in heard]
        rated._others = [None if setting is scale else setting.tuning() for setting in settings]
        slope, bias = np.array([(setting.slope, setting.bias) for setting in settings]).T
        rated._head = head._replace(confidence=sigmoid(slope * logit(head.confidence) + bias))
        return rated

    def boundaries(self, setting: Setting) -> dict[int, float]:
        """Each boundary's offset and confidence."""
        units, horizons = self._recording.units, self._recording.horizons
        own = setting.tuning()
        tunings = [other or own for other in self._others]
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


def _merit(corpora: Corpora, setting: Setting) -> float:
    """F1 less half the Pk, summed over corpora, with a cost for a count ratio that is out of range."""
    low, high = COUNT_RATIOS
    return sum(
        result.f1 - result.pk / 2 - max(0, low - result.count_ratio, result.count_ratio - high) / 4
        for result in summaries(corpora, setting).values()
    )


def wall_logit(documents: Mapping[str, Sequence[Document]], scorer: Scorer[Any], setting: Setting) -> float:
    """The gain in logits that does best on walls of text. `scorer` must not be calibrated yet."""
    walls = {
        name: [Rated(each, scorer, wall_of_text) for each in corpus] for name, corpus in documents.items()
    }

    def merit(gain: float) -> float:
        scale = replace(setting, bias=setting.bias + setting.slope * gain)
        return _merit(
            {name: [rated.scaled("normal", scale, {}) for rated in corpus] for name, corpus in walls.items()},
            setting,
        )

    return max(WALL_LOGITS, key=merit)


def best_setting(corpora: Corpora, profile: Profile) -> Setting:
    def merit(setting: Setting) -> float:
        return _merit(corpora, setting)

    def with_best_threshold(setting: Setting) -> Setting:
        merits = [merit(replace(setting, threshold=threshold)) for threshold in THRESHOLDS]
        # Dev sets are small, so a broad optimum is worth more than a lucky one.
        smooth = np.convolve(np.pad(merits, 1, mode="edge"), [1, 2, 1], mode="valid")
        return replace(setting, threshold=THRESHOLDS[smooth.argmax()])

    setting = Setting(**{name: values[len(values) // 2] for name, values in CHOICES[profile].items()})
    setting = with_best_threshold(setting)
    for name, values in CHOICES[profile].items():
        setting = max((replace(setting, **{name: value}) for value in values), key=merit)
    return with_best_threshold(setting)


def tune(
    documents: Mapping[str, Sequence[Document]], scorer: Scorer[Any], profile: Profile, settled: Settled
) -> dict[Granularity, Setting]:
    """A profile's settings. `scorer` must not be calibrated yet."""
    rated = {name: [Rated(document, scorer) for document in corpus] for name, corpus in documents.items()}
    topics, topic_scale = _calibrated(rated, "normal", profile, settled)
    sub_topics, sub_topic_scale = _calibrated(rated, "fine", profile, settled)
    normal = replace(best_setting(topics, profile), **topic_scale)
    counts = _counts(topics, normal)
    fine = replace(normal, reach=round(normal.reach * 0.6), **sub_topic_scale)
    return {
        "coarse": _with_counts(topics, normal, counts, RELATIVE_COUNTS["coarse"]),
        "normal": normal,
        "fine": _with_counts(sub_topics, fine, counts, RELATIVE_COUNTS["fine"]),
    }


def _calibrated(
    corpora: Corpora, level: Granularity, profile: Profile, settled: Settled
) -> tuple[Corpora, dict[str, float]]:
    def scaled(**scale: float) -> Corpora:
        return {
            name: [rated.scaled(level, Setting(**scale), settled) for rated in corpus]
            for name, corpus in corpora.items()
        }

    plain, sub_topics = scaled(), level == "fine"
    labelled = np.array(
        [1 + sum(len(rated.document.boundaries(sub_topics)) for rated in corpus) for corpus in plain.values()]
    )
    setting = Setting(reach=CHOICES[profile]["reach"][0], shortest=CHOICES[profile]["shortest"][1])
    slope, bias = _calibration(plain, _with_counts(plain, setting, labelled, CALIBRATED_COUNT), sub_topics)
    scale = {"slope": slope, "bias": bias}
    return scaled(**scale), scale


def _counts(corpora: Corpora, setting: Setting) -> np.ndarray:
    return np.array(
        [1 + sum(len(rated.boundaries(setting)) for rated in corpus) for corpus in corpora.values()]
    )


def _with_counts(corpora: Corpora, setting: Setting, counts: np.ndarray, factor: float) -> Setting:
    """The setting that finds `factor` times so many boundaries."""
    usual = setting.usual and round(setting.usual / factor)
    setting = replace(setting, shortest=round(setting.shortest / factor), usual=usual)
    candidates = (replace(setting, threshold=threshold) for threshold in THRESHOLDS)
    return min(candidates, key=lambda each: abs(np.log(_counts(corpora, each) / counts / factor).mean()))


def _calibration(corpora: Corpora, setting: Setting, sub_topics: bool) -> tuple[float, float]:
    """Platt scaling of the boundaries found, with each corpus weighing the same."""
    rows = []
    for corpus in corpora.values():
        outcomes: list[tuple[float, bool]] = []
        for rated in corpus:
            found = rated.boundaries(setting)
            outcomes += zip(found.values(), correctness(rated.document, list(found), sub_topics), strict=True)
        rows += [(confidence, 1.0, right, 100 / len(outcomes)) for confidence, right in outcomes]
    table = np.array(rows).reshape(-1, 4)
    table[:, 0] = logit(table[:, 0])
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
