"""Segue finds topic changes in live speech."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from segue.engine import Options
    from segue.library import Engine
    from segue.schemas import (
        Boundary,
        Break,
        End,
        Hint,
        Notice,
        Segment,
        SegueError,
        Speaker,
        Start,
        Summary,
        Tick,
        Utterance,
        Word,
    )

# Nothing phones home. onnxruntime and the hub client read these when they are first imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")

__all__ = [
    "Boundary",
    "Break",
    "End",
    "Engine",
    "Hint",
    "Notice",
    "Options",
    "Segment",
    "SegueError",
    "Speaker",
    "Start",
    "Summary",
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
