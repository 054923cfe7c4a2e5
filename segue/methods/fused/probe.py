"""The reviewer of `best`: a linear layer on a language model's states, which corrects the judge."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from segue.engine.transcript.units import Unit
from segue.models.language_model import LanguageModel

FILE = "probe.npy"
UNITS_BEFORE = 24
# With less after a gap, as when it is rated early for a hint, a reading is not worth its cost.
LEAST_WORDS_AFTER = 28


def sides(units: Sequence[Unit], gap: int, horizon: int) -> tuple[str, str] | None:
    """The text before a gap and after it, with a line for each turn. None if there is too little."""
    earlier, later = units[max(0, gap - UNITS_BEFORE) : gap], units[gap:horizon]
    if not earlier or sum(unit.words for unit in later) < LEAST_WORDS_AFTER:
        return None
    return _text(earlier), _text(later)


def _text(units: Sequence[Unit]) -> str:
    return "".join(
        ("\n" if unit.turn else " ") + (unit.text.capitalize() if unit.text.isupper() else unit.text)
        for unit in units
    )


class Probe:
    def __init__(self, folder: Path, language_model: LanguageModel) -> None:
        self._language_model = language_model
        self._weights = np.load(folder / FILE)

    def logit(self, units: Sequence[Unit], gap: int, horizon: int, judged: float) -> float:
        if (texts := sides(units, gap, horizon)) is None:
            return judged
        return judged + float(
            (self._language_model.read(*texts) * self._weights[:-1]).sum() + self._weights[-1]
        )
