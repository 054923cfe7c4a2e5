"""Opens the model of the engine's quick titles."""

from functools import cache
from pathlib import Path

from safetensors.numpy import load_file

from segue.engine.annotate.titles.model import TitleModel
from segue.models.folders import SHIPPED, Header, read_config

METHOD = "titles"
WEIGHTS_FILE = "weights.safetensors"


class Config(Header, kw_only=True):
    languages: list[str]
    """Those with word statistics. Each has a `<language>.txt` of two lines: the words as they are usually
    written, and the pairs that have capitals only together, such as `New_York`."""


def read_titles(folder: Path) -> TitleModel:
    languages = read_config(folder, METHOD, Config).languages
    word_lists = {language: (folder / f"{language}.txt").read_text("utf-8") for language in languages}
    return TitleModel(load_file(folder / WEIGHTS_FILE), word_lists)


@cache
def shipped_titles() -> TitleModel:
    return read_titles(SHIPPED / METHOD)
