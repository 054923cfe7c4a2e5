"""Spells terms as a stream's glossary does."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

from segue.engine.annotate.titles.text import squeezed

_PIECE = re.compile(r"[A-Z]?[^\W_A-Z]+|[A-Z]+")
_INITIALISM_LETTERS = 4


def terms_in(text: str, glossary: Sequence[str]) -> Iterator[str]:
    """The terms that a text has, whatever their case, spaces and stops."""
    letters = squeezed(text) if glossary else ""
    for term in map(str.strip, glossary):
        if (key := squeezed(term)) and key in letters and _pattern(term).search(text):
            yield term


def with_glossary(text: str, glossary: Sequence[str]) -> str:
    for term in sorted(terms_in(text, glossary), key=len):
        text = _pattern(term).sub(term.replace("\\", r"\\"), text)
    return text


@lru_cache(1024)
def _pattern(term: str) -> re.Pattern[str]:
    if not (term[0].isalnum() and term[-1].isalnum()):
        body = re.escape(term)  # "C++" is more than its letters.
    else:
        # Only an initialism may come letter by letter: "a part" is not "APART".
        spelt = term.isupper() and len(term) <= _INITIALISM_LETTERS
        body = r"[ .'’-]?".join(map(re.escape, squeezed(term) if spelt else _PIECE.findall(term)))
    return re.compile(rf"(?i)(?<![^\W_]){body}(?![^\W_])")
