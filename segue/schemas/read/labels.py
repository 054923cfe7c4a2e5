"""What captions and transcripts hold besides speech: speakers' names, and notes of sounds."""

import re
from collections import Counter
from collections.abc import Collection, Sequence

_SOUNDS = "music|laugh|applau|chuckl|cheer|cough|sigh|silence|inaudible|crosstalk|noise|clap|musique|rires"
_SOUND_NOTE = re.compile(rf"(?i)\[[^\[\]]{{1,40}}\]|\((?:\w+ ){{0,2}}(?:{_SOUNDS})[^()]{{0,20}}\)|[♪♫]|>>+")
_LABEL = re.compile(
    r"(?:>>+|-)? ?(?:\[([^\[\]]{1,60})\] ?:|([^\s:\[\]][^:\[\]?!]{0,59}?) ?(?::(?=\s|$)|：))\s*"
)
_MAX_NAME_WORDS = 5
_NAME_PARTICLES = frozenset(("al", "bin", "da", "de", "del", "der", "di", "du", "la", "le", "van", "von"))
_LEAD_IN = re.compile(
    "(?i)again|also|and|answer|bonus|breaking|but|example|fact|finally|first|hint|here|however|important|last"
    "|listen|look|next|no|note|now|number|ok|okay|one|plus|problem|question|quote|remember|reminder|result"
    "|rule|second|see|so|spoiler|step|then|third|three|tip|today|tonight|two|update|warning|well|yes"
)


def without_sounds(text: str) -> str:
    """Take out `[Music]` and the like, and tidy the white space."""
    return " ".join(_SOUND_NOTE.sub(" ", text).split())


def split_speaker(line: str, known: Collection[str] = ()) -> tuple[str | None, str]:
    """The `Name:` that opens a line, if any, and the rest. Speech can hold a colon too."""
    match = _LABEL.match(line)
    if match and (match[1] or match[2] in known or _looks_like_name(match[2])):
        return match[1] or match[2], line[match.end() :]
    return None, line


def recurring_labels(lines: Sequence[str]) -> set[str]:
    """Where most lines open with a label, those that recur are names, whatever they look like."""
    counts = Counter(match[1] or match[2] for line in lines if (match := _LABEL.match(line)))
    return (
        {label for label, count in counts.items() if count > 1} if counts.total() * 2 > len(lines) else set()
    )


def _looks_like_name(label: str) -> bool:
    words = re.sub(r"\(.*\)", "", label).split()
    return (
        0 < len(words) <= _MAX_NAME_WORDS
        and words[0][0].isupper()
        and not _LEAD_IN.fullmatch(words[0].rstrip(",."))
        and not any(word[0].islower() and word not in _NAME_PARTICLES for word in words)
    )
