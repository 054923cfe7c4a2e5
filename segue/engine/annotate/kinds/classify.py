"""Tells a segment's kind from its two ends, its length and its place: a linear model over named signs."""

from bisect import bisect
from collections import Counter
from typing import NamedTuple, get_args

from segue.engine.annotate.kinds.cues import cues_in, plain_words
from segue.engine.annotate.titles.model import TitleModel
from segue.schemas.outputs import Kind

KINDS: tuple[Kind, ...] = get_args(Kind)
HEAD_CHARACTERS = 800
TAIL_CHARACTERS = 300
EDGE_WORDS = 14
_LENGTHS = (15, 30, 55, 100, 200, 450, 1000)
_TRANSLATED = ("greeting", "teaser", "headlines", "sponsor", "farewell")


class Outline(NamedTuple):
    """What a kind is told from."""

    head: str
    tail: str
    """The end of what follows `head`."""
    words: int
    first: bool
    last: bool
    whole: bool
    """If not, `head` is the speech in view when the segment opened, and may run past its end."""


def outline(text: str, first: bool, last: bool, whole: bool) -> Outline:
    rest = text[HEAD_CHARACTERS:]
    return Outline(text[:HEAD_CHARACTERS], rest[-TAIL_CHARACTERS:], text.count(" ") + 1, first, last, whole)


def signs(segment: Outline) -> dict[str, float]:
    words = plain_words(segment.head + segment.tail)
    length = bisect(_LENGTHS, segment.words)
    size = f"size {length // 2}" if segment.whole else "open"
    found = {f"length {length}" if segment.whole else "open": 1.0, "any": 1.0}
    for name, holds in (("first", segment.first), ("last", segment.last)):
        if holds:
            found[f"{name} segment"] = found[f"{name} segment, {size}"] = 1.0
    counts: Counter[str] = Counter()
    for place, group in cues_in(words):
        counts[group] += 1
        if place < EDGE_WORDS:
            found[f"{group} at start"] = found[f"{group} at start, {size}"] = 1.0
        elif segment.whole and place >= len(words) - EDGE_WORDS:
            found[f"{group} at end, {size}"] = 1.0
    for group, count in counts.items():
        found[f"{group}, {size}"] = found[f"some {group}"] = min(count, 6) ** 0.5
    distinct = dict.fromkeys(words)
    return found | dict.fromkeys((f"={word}" for word in distinct), 2.5 / (len(distinct) + 10) ** 0.5)


def kind_of(segment: Outline, language: str, model: TitleModel) -> Kind:
    found = signs(segment)
    # The model knows only English words, so in other languages nothing less than a stock phrase counts.
    if language != "en" and not any(f"some {group}" in found for group in _TRANSLATED):
        return "topic"
    # Plain sums in a fixed order give the same answer on every machine.
    scores = [0.0] * len(KINDS)
    for name, value in found.items():
        for place, weight in model.kinds.get(name, ()):
            scores[place] += weight * value
    return KINDS[scores.index(max(scores))]
