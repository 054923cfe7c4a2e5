"""Segue finds topic changes in live speech."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from segue.engine import Options
    from segue.library import Engine
    from segue.schemas import Boundary, Break, End, Notice, Segment, SegueError, Start, Tick, Utterance, Word

__all__ = [
    "Boundary",
    "Break",
    "End",
    "Engine",
    "Notice",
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
    module = {"Engine": "segue.library", "Options": "segue.engine"}.get(name, "segue.schemas")
    return getattr(import_module(module), name)
