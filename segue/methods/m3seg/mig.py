"""The mutual information gap, and the threshold that the paper puts on it."""

from segue.engine.scorer import Floats, Tuning
from segue.schemas.inputs import Granularity

DELTA = 0.01
COARSENESS: dict[Granularity, float] = {"coarse": 2.0, "normal": 1.0, "fine": 0.5}


def mig(earlier: Floats, here: Floats, later: Floats) -> Floats:
    """Equation 2, from the products of the two regions' vectors when cut at offsets -1, 0 and +1."""
    gap: Floats = earlier + later - 2 * here
    return gap


def paper_tuning(granularity: Granularity) -> Tuning:
    """Every gap over δ is a boundary. Confidence is the MIG itself, so `--threshold` is δ."""
    return Tuning(DELTA * COARSENESS[granularity], reach=0, shortest=0)
