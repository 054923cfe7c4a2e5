"""Reads a list that a person has typed or saved, one item a line: an agenda or a glossary."""

import re
from pathlib import Path

import click

from segue.schemas import BadEvent
from segue.schemas.read.damage import Damage
from segue.schemas.read.source import Source

MAX_BYTES = 1 << 20
_DOCUMENTS = (".doc", ".docx", ".odt", ".pdf", ".rtf", ".xls", ".xlsx")
_BULLET = r"[-*+•◦▪‣·–—☐]|\[[ xX]\]"
_NUMBER = r"\(?\d{1,3}(?:\.\d{1,2})*[.)]|\d{1,2}(?:\.\d{1,2})+(?= [A-Z])|\d{1,3}(?=\t)"
_LETTER = r"\(?(?:[A-Za-z]|[ivx]{2,5}|[IVX]{2,5})[.)]"
_TITLE = re.compile(
    r"#.*|.*:|(?:meeting |today's )?agenda(?: items?| for .*| [-–—] .*)?|glossary|items?|terms?|topics?",
    re.IGNORECASE,
)
_RULE = re.compile(r"[-=_*\s]{3,}")


def read_items(path: Path, lettered: bool = True) -> list[str]:
    """The items, less their bullets and numbers, and less any title. In a name, `A.` is an initial."""
    mark = re.compile(rf"(?:{_BULLET}|{_NUMBER}|{_LETTER if lettered else _BULLET})\s+")
    lines = ["" if _RULE.fullmatch(line) else _cell(line) for line in _text(path).splitlines()]
    lines = lines[next((place for place, line in enumerate(lines) if line), 0) :]
    marked = [place for place, line in enumerate(lines) if mark.match(line)]
    if len(marked) > 1:
        # A title, a date and a place stand apart from a list, or above its first number.
        first = marked[0]
        if first and (not lines[first - 1] or lines[first].startswith(("1.", "1)", "1\t", "I."))):
            lines = lines[first:]
        marks = re.compile(rf"^(?:{mark.pattern})+")
        items = [marks.sub("", line) for line in lines]
    else:
        items = lines.copy()
    if any(items[1:]) and items[0] == lines[0] and _TITLE.fullmatch(lines[0]):
        del items[0]
    if not (items := [" ".join(words) for item in items if (words := re.sub(r"^#+ ", "", item).split())]):
        raise click.BadParameter(f"{path} has no items: give one a line")
    return items


def _text(path: Path) -> str:
    if path.suffix.lower() in _DOCUMENTS:
        raise click.BadParameter(f"{path} is not plain text: save it with one item a line")
    try:
        with path.open("rb") as file:
            source = Source(file, MAX_BYTES, Damage())
            source.to_utf_8()
            return source.text(source.whole())
    except BadEvent as error:
        raise click.BadParameter(f"{path}: {error}") from error


def _cell(line: str) -> str:
    """A spreadsheet saves a column with quotes and trailing separators."""
    line = line.strip().rstrip(",;").strip()
    return line[1:-1].replace('""', '"').strip() if len(line) > 1 and line[0] == line[-1] == '"' else line
