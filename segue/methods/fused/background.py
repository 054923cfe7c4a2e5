"""What a stream has been about. Its units are seen against that, so a narrow show's chapters stand apart."""

import numpy as np

from segue.engine.scorer import Floats
from segue.engine.vectors import lengths, unit_length
from segue.methods.fused.config import TOPIC_WIDTH

# About how many units the mean remembers, and each of the two summaries of recent speech.
MEAN_UNITS = 400
RECENT_UNITS = (30, 120)
# The mean starts as this much of nothing, so that the first units are not taken from themselves.
PRIOR_MASS = 100
BACKGROUND_SIGNALS = 4
BACKGROUND = np.dtype([("mean", "<f4", TOPIC_WIDTH + 1), ("recent", "<f4", (len(RECENT_UNITS), TOPIC_WIDTH))])

_MEAN_KEPT = np.float32(1 - 1 / MEAN_UNITS)
_RECENT_KEPT = np.array([[1 - 1 / units] * TOPIC_WIDTH for units in RECENT_UNITS], np.float32)


def against_background(topics: Floats, mass: Floats, states: np.ndarray) -> tuple[Floats, Floats]:
    """Topic vectors [time, stream, width] less the mean before each, and how well each fits what came before.

    It moves each stream's state, of dtype `BACKGROUND`, past these units.
    """
    mass = mass[..., None]
    sums = _fading_sums(np.concatenate([topics * mass, mass], axis=2), states["mean"], _MEAN_KEPT)
    heard = sums[..., -1:] + PRIOR_MASS
    mean = sums[..., :-1] / heard
    centred = unit_length(topics - mean)
    recent = _fading_sums((centred * mass)[:, :, None], states["recent"], _RECENT_KEPT)
    signals = [
        4 * (recent * centred[:, :, None]).sum(axis=3) / lengths(recent)[..., 0],
        2 * (mean * topics).sum(axis=2, keepdims=True) / lengths(mean),
        heard / (heard + 1000),
    ]
    return centred, np.concatenate(signals, axis=2)


def _fading_sums(terms: Floats, total: Floats, kept: Floats | np.float32) -> Floats:
    """The sum before each term. `total` is the sum so far, and is brought up to date."""
    sums = np.empty((len(terms) + 1, *total.shape), np.float32)
    sums[0], sums[1:] = total, terms
    earlier = sums[0]
    for later in sums[1:]:
        later += earlier * kept
        earlier = later
    total[...] = earlier
    return sums[:-1]
