"""The lines of a text with its Markdown taken off, and the parts that they are cut into."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from segue.schemas.read.stamps import Stamp

_MAY_BE_MARKED = re.compile(r"^[#>*+•|`~=_-]|[*`\\]|__|\]\(|\{#|&\w+;")
_HEADING = re.compile(r"#{1,6}\s")
_RULE = re.compile(r"[-=_*~|:\s]+|(?:```|~~~)\w*")
_LINE_MARK = re.compile(r"#{1,6}\s|>(?!>)\s?|[*+•]\s|-\s(?=[\[(*\d])")
_IMAGE_OR_ANCHOR = re.compile(r"!\[[^\[\]]{0,200}\]\([^()\s]*\)|\{#[^{}]{1,60}\}")
_LINK = re.compile(r"\[(\[?[^\[\]]{1,200}\]?)\]\((?:https?:|#|/)[^()\s]{0,2000}\)")
_EMPHASIS = re.compile(r"\*{2,3}|(?<!\w)__|__(?!\w)|`")
_ITALIC = re.compile(
    r"(?<![\w*])([*_])([^\s*_][^*_]{0,200}(?<=[\d\]):.]))\1(?!\w)|^\*([^\s*][^*]{0,80})\*(?=:)"
)
_ESCAPE = re.compile(r"\\([-\[\]_.*#!()>+])")
_GAP = re.compile(r"\s{2,}|\t")
_ODD_SPACE = re.compile(r"[^\S \t]")


@dataclass(slots=True)
class Line:
    text: str
    """A tab stands for any wide gap."""
    after_gap: bool
    heading: bool = False


@dataclass(slots=True)
class Part:
    kind: Literal["stamp", "name", "speech"]
    text: str
    line: Line
    stamp: Stamp | None = None
    whole_line: bool = False
    by_stamp: bool = False
    """It opens its line, right before a stamp."""
    inner: bool = False
    """A stamp inside a paragraph."""


def read_lines(text: str, after_gap: bool) -> Iterator[Line]:
    """The lines that hold something."""
    for raw in text.removesuffix("\n").split("\n"):
        raw = raw.strip()
        heading = _HEADING.match(raw) is not None
        if _MAY_BE_MARKED.search(raw):
            raw = _without_markdown(raw)
        if raw:
            yield Line(_ODD_SPACE.sub(" ", _GAP.sub("\t", raw)), after_gap, heading)
        after_gap = not raw


def _without_markdown(line: str) -> str:
    if _RULE.fullmatch(line):
        return ""
    if mark := _LINE_MARK.match(line):
        line = line[mark.end() :]
    if line.startswith("|") and line.endswith("|"):
        line = line.replace("|", "\t")
    line = _LINK.sub(r"\1", _IMAGE_OR_ANCHOR.sub("", _ESCAPE.sub(r"\1", line)))
    line = _ITALIC.sub(lambda italic: italic[2] or italic[3], _EMPHASIS.sub("", line))
    return line.replace("&nbsp;", " ").replace("&amp;", "&").replace("&gt;", ">").strip()
