"""The engine's options, as flags and `SEGUE_*` variables that several commands share."""

import os
import re
from pathlib import Path
from typing import Any

import click

from segue.cli.flags import FILE, Decorator, fields, gathered
from segue.cli.lists import read_items
from segue.engine.options import Options


def _agenda(context: click.Context, _: click.Parameter, path: Path | None) -> list[str] | None:
    return None if path is None else read_items(path)


def _glossary(context: click.Context, _: click.Parameter, value: str | None) -> list[str] | None:
    if value is None:
        return None
    if os.path.isfile(value):  # noqa: PTH113 - pathlib raises on a long list of names.
        return read_items(Path(value), lettered=False)
    if value.lower().endswith((".txt", ".csv", ".md")):
        raise click.BadParameter(f"the file {value} does not exist")
    return [term for part in re.split(r"[,\n]", value) if (term := part.strip())]


# `Options` has the names, types and defaults, and the engine knows nothing of flags.
_HELP: dict[str, tuple[str | None, str]] = {
    "profile": (None, "The kind of speech."),
    "method": (None, "How gaps are scored."),
    "model": ("default|fast|multilingual|PATH", "The model."),
    "language": ("CODE", "The language of the speech, such as fr. [default: told from the speech]"),
    "granularity": (None, "Fewer or more chapters."),
    "delay": ("SECONDS", "The longest wait for a decision. [default: 20 for news, else 40]"),
    "offline": (None, "Decide with no limit on the delay."),
    "shortest": ("SECONDS", "The shortest chapter."),
    "longest": ("SECONDS", "The longest chapter."),
    "pace": ("SECONDS", "The usual length of a chapter: a preference, not a limit."),
    "agenda": ("FILE", "The items that the speech is to cover, one a line."),
    "glossary": ("FILE|NAME,…", "Names and terms as titles should spell them: one a line, or with commas."),
    "threshold": (None, "The least confidence of a boundary, in place of the model's."),
    "adapt": (None, "Learn from each stream as it runs. [default: by method]"),
    "encoder": ("NAME|PATH", "m3seg: a Hugging Face encoder."),
    "pooling": (None, "m3seg: how tokens are pooled."),
    "variant": (None, "bilstm, m3seg: a variant of the method."),
    "device": (None, "Where the encoder runs."),
}
_EXTRAS: dict[str, dict[str, Any]] = {
    name: {"metavar": value, "help": text} for name, (value, text) in _HELP.items()
}
_EXTRAS["agenda"] |= {"type": FILE, "callback": _agenda}
_EXTRAS["glossary"] |= {"type": str, "callback": _glossary}


def engine_options(offline: bool = False) -> Decorator:
    """Give a command the engine's flags. It receives them as one argument, `options`."""
    names = [field.name for field in fields(Options) if offline or field.name != "offline"]
    return gathered("options", Options, lambda **values: Options(**values).checked(), names, _EXTRAS)
