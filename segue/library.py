"""The engine with the shipped models behind it: what users and commands call."""

from collections.abc import Callable
from typing import Any

from segue.engine import Core, Options
from segue.engine.scorer import Scorer
from segue.methods import load_scorer
from segue.methods.background import BackgroundLoader
from segue.models.title_model import shipped_titles


class Engine(Core):
    """Finds topic changes in any number of streams.

    Each model runs once for a call's whole batch, so large batches are fast. A stream's outputs depend on
    its own events alone. An engine is not safe to use from two threads at once.

    `scores`, `hints`, `excerpts` and `lines` each add outputs of that type. `load` gives the scorer for a
    stream's options. With `wait` false, a stream that needs a download, or sends a very long event, holds up
    no other: it is parked with its events, and later calls give their outputs.
    """

    def __init__(
        self,
        options: Options | None = None,
        *,
        scores: bool = False,
        hints: bool = False,
        excerpts: bool = False,
        lines: bool = False,
        wait: bool = True,
        load: Callable[[Options], Scorer[Any]] = load_scorer,
    ) -> None:
        options = (options or Options()).checked()
        optional = {"scores": scores, "hints": hints, "excerpts": excerpts, "lines": lines}
        wanted = frozenset(name for name, asked in optional.items() if asked)
        super().__init__(
            options, load(options), load if wait else BackgroundLoader(load), shipped_titles(), wanted, wait
        )
