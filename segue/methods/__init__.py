"""Finds the scorer for a set of options."""

from importlib import import_module
from typing import Any

from segue.engine.options import Options
from segue.engine.scorer import Scorer
from segue.schemas import BadOptions


def load_scorer(options: Options) -> Scorer[Any]:
    """Each method is the package of its name. Its `load` caches, so that streams share one scorer."""
    if str(options.method) == "llm":
        raise BadOptions("--method llm is for files and uploads, and needs --writer URL")
    scorer: Scorer[Any] = import_module(f"segue.methods.{options.method}").load(options)
    return scorer
