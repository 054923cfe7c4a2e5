"""Small functions of float32 arrays. A row's result does not depend on the other rows."""

import numpy as np

from segue.engine.scorer import Floats


def lengths(vectors: Floats) -> Floats:
    """The length of each vector, on an axis of its own. It is never quite zero."""
    found: Floats = np.sqrt(np.square(vectors).sum(axis=-1, keepdims=True) + np.float32(1e-12))
    return found


def unit_length(vectors: Floats) -> Floats:
    scaled: Floats = vectors / lengths(vectors)
    return scaled


def sigmoid(values: Floats) -> Floats:
    """It takes infinities too, with no warning."""
    return (0.5 + 0.5 * np.tanh(values / 2)).astype(np.float32, copy=False)


def logit(chances: Floats) -> Floats:
    """The inverse of `sigmoid`, but finite at 0 and 1."""
    found: Floats = np.log((chances + 1e-6) / (1 - chances + 1e-6))
    return found
