"""The engine with the shipped models behind it: what users and commands call."""

from collections.abc import Callable
from typing import Any

from segue.engine import Core, Options
from segue.engine.scorer import Scorer
from segue.methods import load_scorer
from segue.models.title_model import shipped_titles


class Engine(Core):
    """Finds topic changes in any number of streams.

    Each model runs once for a call's whole batch, so large batches are fast. A stream's outputs depend on
    its own events alone. An engine is not safe to use from two threads at once.

    `scores` adds a `Score` output for every gap. `load` gives the scorer for a stream's options.
    """

    def __init__(
        self,
        options: Options | None = None,
        *,
        scores: bool = False,
        load: Callable[[Options], Scorer[Any]] = load_scorer,
    ) -> None:
        super().__init__(options or Options(), load, shipped_titles(), scores)
