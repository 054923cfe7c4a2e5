"""A fused model's `model.json`."""

from typing import Annotated

import numpy as np
from msgspec import Meta, Struct
from numpy.typing import NDArray

from segue.engine.scorer import Floats, Tuning
from segue.methods.fused.features import VIEW_LENGTHS
from segue.models.folders import Header
from segue.schemas.inputs import Granularity, Profile

TOPIC_WIDTH = 128
OWN_WIDTH = 40
STATE_WIDTH = 56
LOCAL_WIDTH = OWN_WIDTH + STATE_WIDTH
# The buffer holds vectors as int8: these are the steps in 1.0.
TOPIC_STEPS = 255
LOCAL_STEPS = 127


class Setting(Struct, frozen=True):
    """How one profile decides at one granularity. Confidence is the sigmoid of `slope * logit + bias`."""

    threshold: float = 0.5
    reach: float = 10.0
    shortest: float = 10.0
    slope: float = 1.0
    bias: float = 0.0
    usual: float | None = None
    give: float = 0.0
    firm: float = 0.0

    def tuning(self) -> Tuning:
        return Tuning(self.threshold, self.reach, self.shortest, self.usual, self.give, self.firm)


class Review(Struct, frozen=True):
    """Which gaps of one profile go to the reviewer, and how much its logit counts."""

    low: float
    high: float
    """The judge's logit lies between these two."""
    rivals: int
    """None of so many gaps ahead is rated higher."""
    weight: float = 0.35

    def wanted(self, logits: Floats, ahead: Floats) -> NDArray[np.bool_]:
        peaks: NDArray[np.bool_] = ahead[:, 0] >= ahead[:, : self.rivals + 1].max(axis=1)
        return peaks & (logits > self.low) & (logits < self.high)


class FusedConfig(Header, kw_only=True):
    method: str = "fused"
    encoder: str | None
    """A hub name or a folder; None for the static token vectors in the model's own folder."""
    revision: str | None = None
    languages: list[str] | None
    weights: str = ""
    """A hash of the weights, which tells whether a snapshot's vectors came from them."""
    lookahead: Annotated[int, Meta(ge=1, le=VIEW_LENGTHS[-1])] = VIEW_LENGTHS[-1]
    screen: float | None = None
    """The judge skips gaps to which the reader gives a lower logit than this."""
    centred: bool = False
    """Units are seen against their stream's background. The first release's models do without."""
    review: dict[Profile, Review] = {}  # noqa: RUF012 - msgspec copies it.
    """For a model that holds a cross-encoder."""
    walls: dict[Profile, float] = {}  # noqa: RUF012 - msgspec copies it.
    """What logits gain in a wall of text, where a change falls inside a unit and is blurred."""
    settings: dict[Profile, dict[Granularity, Setting]] = {}  # noqa: RUF012 - msgspec copies it.
