"""Pk, WindowDiff, F1 and the count ratio."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from segue.corpora.documents import Document
from segue.schemas.words import WORDS_PER_SECOND

NEWS_TOLERANCE_WORDS = 25
TALK_TOLERANCE_SECONDS = 30.0


class Tally(NamedTuple):
    """One document's result."""

    pk: float
    window_diff: float
    floor: float
    matched: int
    found: int
    labelled: int


class Summary(NamedTuple):
    pk: float
    window_diff: float
    f1: float
    count_ratio: float
    floor: float
    """The Pk of finding no boundary."""


def window_errors(reference: Sequence[int], found: Sequence[int], lines: int) -> tuple[float, float]:
    """Pk and WindowDiff, for boundaries given as the lines that they start."""
    window = max(2, round(lines / (len(reference) + 1) / 2))
    if lines <= window:
        return 0.0, 0.0
    counts = []
    for boundaries in (reference, found):
        before = np.bincount(np.asarray(boundaries, dtype=np.int64), minlength=lines).cumsum()
        counts.append(before[window:] - before[:-window])
    return float(np.mean((counts[0] > 0) != (counts[1] > 0))), float(np.mean(counts[0] != counts[1]))


def match(reference: Sequence[float], found: Sequence[float], tolerance: float) -> list[tuple[int, int]]:
    """The most one-to-one pairs (reference index, found index) within the tolerance. Both are sorted."""
    pairs = []
    candidate = 0
    for index, position in enumerate(reference):
        while candidate < len(found) and found[candidate] < position - tolerance:
            candidate += 1
        if candidate < len(found) and found[candidate] <= position + tolerance:
            pairs.append((index, candidate))
            candidate += 1
    return pairs


def nearest_line(offsets: Sequence[int], offset: int) -> int:
    """The line whose start is nearest to a word offset. `offsets` is `Document.offsets()`."""
    after = min(bisect_left(offsets, offset), len(offsets) - 2)
    return after - 1 if after and offset - offsets[after - 1] < offsets[after] - offset else after


def line_positions(document: Document, offsets: Sequence[int]) -> tuple[Sequence[float], float]:
    """Where each line starts, and the tolerance of a match, in words for news and else in seconds."""
    if document.profile == "news":
        return offsets, NEWS_TOLERANCE_WORDS
    starts = [line.start for line in document.lines if line.start is not None]
    if len(starts) == len(document.lines):
        return starts, TALK_TOLERANCE_SECONDS
    return offsets, TALK_TOLERANCE_SECONDS * WORDS_PER_SECOND


def tally(
    document: Document,
    found_offsets: Sequence[int],
    sub_topics: bool = False,
    offsets: Sequence[int] | None = None,
) -> Tally:
    """Judge boundaries, given as word offsets. Each is first moved to the nearest line start."""
    offsets = offsets or document.offsets()
    reference = document.boundaries(sub_topics)
    found = sorted({nearest_line(offsets, offset) for offset in found_offsets} - {0})
    positions, tolerance = line_positions(document, offsets)
    pairs = match(
        sorted(positions[line] for line in reference), sorted(positions[line] for line in found), tolerance
    )
    pk, window_diff = window_errors(reference, found, len(document.lines))
    floor, _ = window_errors(reference, [], len(document.lines))
    return Tally(pk, window_diff, floor, len(pairs), len(found), len(reference))


def correctness(document: Document, found_offsets: Sequence[int], sub_topics: bool = False) -> list[bool]:
    """Whether each boundary, of a sorted list, is one that F1 counts as right."""
    offsets = document.offsets()
    positions, tolerance = line_positions(document, offsets)
    reference = sorted(positions[line] for line in document.boundaries(sub_topics))
    found = [positions[nearest_line(offsets, offset)] for offset in found_offsets]
    matched = {index for _, index in match(reference, found, tolerance)}
    return [index in matched for index in range(len(found))]


def summarise(tallies: Sequence[Tally]) -> Summary:
    """Pk, WindowDiff and the floor averaged over documents; F1 and the count ratio pooled."""
    pk, window_diff, floor, matched, found, labelled = np.mean(np.array(tallies), axis=0).tolist()
    f1 = 2 * matched / (found + labelled) if found + labelled else 1.0
    return Summary(pk, window_diff, f1, found / labelled if labelled else float("nan"), floor)


def interval(
    tallies: Sequence[Tally], figure: Callable[[Summary], float], seed: int = 0
) -> tuple[float, float]:
    """A figure's 95% bootstrap interval over documents."""
    picks = np.random.default_rng(seed).integers(len(tallies), size=(1000, len(tallies)))
    figures = [figure(summarise([tallies[index] for index in pick])) for pick in picks.tolist()]
    low, high = np.percentile(figures, [2.5, 97.5]).tolist()
    return low, high
