"""Cuts very long speech into events of a bounded size, and so of a bounded cost."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from segue.engine.transcript.spans import Said, part
from segue.schemas.words import split_words

LONGEST_EVENT = 6000
"""Characters: about a thousand words."""
PIECE = 3000
LONGEST_WORD = 200
_SENTENCE_END = re.compile(r"[.?!…。？！]$")


def pieces(speech: Said) -> Iterator[Said]:
    """Its words in order, cut at the ends of sentences where it has them. A partial stays in one piece."""
    words = [word[:LONGEST_WORD] for word in split_words(speech.text)]
    if not speech.final:
        yield replace(speech, text=" ".join(words))
        return
    first = size = 0
    for end, word in enumerate(words, 1):
        size += len(word) + 1
        full = size > PIECE - LONGEST_WORD - 1
        if end == len(words) or full or (size > PIECE * 0.8 and _SENTENCE_END.search(word)):
            piece = part(speech, words, first, end)
            yield (
                piece if speech.id is None or not first else replace(piece, id=f"{speech.id!s:.200} {first}")
            )
            first, size = end, 0
