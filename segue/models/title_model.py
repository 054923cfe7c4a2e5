"""Opens the model of the engine's quick titles and kinds."""

from functools import cache
from pathlib import Path

import msgspec
from safetensors.numpy import load_file

from segue.engine.annotate.titles.model import KindWeights, TitleModel
from segue.models.folders import SHIPPED, Header, read_config

METHOD = "titles"
WEIGHTS_FILE = "weights.safetensors"
KINDS_FILE = SHIPPED / "kinds" / "weights.json"


class Config(Header, kw_only=True):
    languages: list[str]
    """Those with word statistics. Each has a `<language>.txt` of two lines: the words as they are usually
    written, and the pairs that have capitals only together, such as `New_York`."""


def read_titles(folder: Path) -> TitleModel:
    languages = read_config(folder, METHOD, Config).languages
    word_lists = {language: (folder / f"{language}.txt").read_text("utf-8") for language in languages}
    kinds = msgspec.json.decode(KINDS_FILE.read_bytes(), type=KindWeights)
    return TitleModel(load_file(folder / WEIGHTS_FILE), word_lists, kinds)


@cache
def shipped_titles() -> TitleModel:
    return read_titles(SHIPPED / METHOD)
