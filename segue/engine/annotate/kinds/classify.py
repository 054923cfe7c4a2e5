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
# However it starts or ends, a segment of more than five minutes has a subject of its own.
MOST_WORDS = 850
BRIEF_WORDS = 65
IDENT_WORDS = 13
_WORD_SCALE = 2.5
_LENGTHS = (20, 40, 65, 110, 200, 450, 1000)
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
    # A story comes back to its own words, and a run of headlines does not.
    long_words = [word[:5] for word in words[:100] if len(word) > 5]
    if len(long_words) >= 10:
        found[f"repeats, {size}"] = 5 * (1 - len(set(long_words)) / len(long_words))
    distinct = dict.fromkeys(words)
    return found | dict.fromkeys((f"={word}" for word in distinct), _WORD_SCALE / (len(distinct) + 10) ** 0.5)


def kind_of(segment: Outline, language: str, model: TitleModel, teases: bool) -> Kind:
    """`teases` is whether the show is one that teases. Only then can a preview go unannounced."""
    if segment.words > MOST_WORDS:
        return "topic"
    found = signs(segment)
    # The model knows only English words, so in other languages nothing less than a stock phrase counts.
    if language != "en" and not any(f"some {group}" in found for group in _TRANSLATED):
        return "topic"
    # Plain sums in a fixed order give the same answer on every machine.
    scores = [0.0] * len(KINDS)
    for name, value in found.items():
        for place, weight in model.kinds.get(name, ()):
            scores[place] += weight * value
    ranked = sorted(KINDS, key=lambda kind: -scores[KINDS.index(kind)])
    return next(kind for kind in ranked if _is_possible(kind, segment, found, teases))


def _is_possible(kind: Kind, segment: Outline, found: dict[str, float], teases: bool) -> bool:
    """Users skip what is no topic, so a story must not be taken for that on its tone alone."""

    def has(*groups: str) -> bool:
        return any(f"some {group}" in found for group in groups)

    match kind:
        case "advert":
            return has("sponsor", "offer") or (segment.whole and has("call"))
        case "preview":
            if segment.words < BRIEF_WORDS:
                return teases or has("teaser", "promise", "headlines", "list")
            return (
                "teaser at start" in found or has("headlines") or (has("teaser", "promise") and has("list"))
            )
        case "opening":
            if has("greeting", "host"):
                return segment.first or (segment.whole and not segment.last)
            return segment.first and segment.words < IDENT_WORDS
        case "closing":
            return has("farewell")
        case "aside":
            return segment.whole and has("housekeeping")
    return True
