"""TextTiling's depth score (Hearst, 1997), on any curve of similarities."""

import numpy as np

from segue.engine.scorer import Floats


def depth_scores(similarity: Floats, smoothing: int = 0) -> Floats:
    """Each valley's depth below the peaks beside it, in deviations over the mean depth. -inf elsewhere.

    The curve is first averaged over `smoothing` points on each side.
    """
    width = 2 * smoothing + 1
    curve = np.convolve(np.pad(similarity, smoothing, "edge"), np.full(width, 1 / width), "valid")
    left, right = _peaks_behind(curve), _peaks_behind(curve[::-1])[::-1]
    valleys = (np.diff(curve, prepend=curve[0]) < 0) & (right > curve)
    scores = np.full(len(curve), -np.inf, np.float32)
    if valleys.any():
        depths = (left + right - 2 * curve)[valleys]
        scores[valleys] = (depths - depths.mean()) / depths.std() if depths.std() > 1e-9 else 0.0
    return scores


def _peaks_behind(curve: np.ndarray) -> np.ndarray:
    """How high one can climb from each point, going back."""
    rises = np.diff(curve, prepend=-np.inf) > 0
    peaks: np.ndarray = curve[np.maximum.accumulate(np.where(rises, np.arange(len(curve)), 0))]
    return peaks
