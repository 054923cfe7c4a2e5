"""Small sums on a speech event's words and times."""

from collections.abc import Sequence
from typing import TypeVar

from msgspec.structs import replace

from segue.schemas import Utterance, Word
from segue.schemas.words import WORDS_PER_SECOND, close_up, split_words

Said = Utterance | Word
# For `isinstance`, which is slower with a union.
SAID = (Utterance, Word)
AnySaid = TypeVar("AnySaid", bound=Said)


def span(speech: Said) -> tuple[float, float] | None:
    """Its start and end as sent, with a missing one estimated. None if it has no time."""
    start, end = speech.start, speech.end
    if start is not None and end is not None:
        return start, end
    duration = len(split_words(speech.text)) / WORDS_PER_SECOND
    if start is not None:
        return start, start + duration
    return None if end is None else (max(0.0, end - duration), end)


def part(speech: AnySaid, words: Sequence[str], first: int, end: int) -> AnySaid:
    """Some of its `words`, which are taken as evenly spaced."""
    start, stop = speech.start, speech.end
    if start is not None and stop is not None:
        step = (stop - start) / len(words)
        start, stop = start + first * step, start + end * step
    else:
        start, stop = None if first else start, stop if end == len(words) else None
    return replace(speech, text=close_up(" ".join(words[first:end])), start=start, end=stop)


def overlap(before: Sequence[str], words: Sequence[str], longest: int = 60) -> int:
    """How many words end `before` and open `words`."""
    for count in range(min(len(before), len(words), longest), 0, -1):
        if before[-count] == words[0] and before[-count:] == words[:count]:
            return count
    return 0


def bare(word: str) -> str:
    """A word as two recognitions of it would agree on it."""
    return word.lower().strip(".,?!;:\"'…")
