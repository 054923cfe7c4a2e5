"""Segue finds topic changes in live speech."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from segue.engine import Engine, Options
    from segue.schemas import Boundary, Break, End, Segment, SegueError, Start, Tick, Utterance, Word

__all__ = [
    "Boundary",
    "Break",
    "End",
    "Engine",
    "Options",
    "Segment",
    "SegueError",
    "Start",
    "Tick",
    "Utterance",
    "Word",
]


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that `segue --help` does not wait for numpy.
    if name not in __all__:
        raise AttributeError(f"module 'segue' has no attribute {name!r}")
    return getattr(import_module("segue.engine" if name in ("Engine", "Options") else "segue.schemas"), name)
