"""Speakers' names. Whether `Word:` is a name or is speech depends on what the rest of the file does."""

import re
from collections import Counter
from collections.abc import Iterable

from segue.schemas.read.sounds import names_a_sound

MAX_NAME_CHARACTERS = 80
MAX_NAMES = 4096
UNNAMED = ">>"
"""Opens the label of a speaker who was marked, but not named."""
_MAX_NAME_WORDS = 5
_OPENING_LINES = 6

# What stands between a name and its speech. All but the first are also common inside speech.
_STYLES = {
    "colon": re.compile(r"(?:\[([^\[\]]{1,80})\] ?:|([^\s:\[\]：][^:：?!]{0,79}?) ?(?::(?=\s|$)|：))\s*"),
    "tight": re.compile(r"([^\s:][^:?!]{0,79}):(?=[^\W\d])"),
    "bracket": re.compile(
        r"(?:[\[<【]([^\[\]<>【】]{1,80})[\]>】]|\(((?i:speaker) ?\w{1,3})\))\s*(?=[^\s:])"
    ),
    "gap": re.compile(r"(?:([^\t?!]{1,80})\t|([^\t|?!]{1,80}?) [-–—|] )\s*(?=\S)"),
}
_MAY_HAVE_LABEL = re.compile(r"[\[<【(]|[^:：\t|–—-]{1,81}[:：\t|–—-]")
TURN_MARK = re.compile(r"(>{2,})")
_DASH = re.compile(r"[-–—] ?(?=[^\d\s-])")
_DESCRIPTION = re.compile(r"\s?[(\[（].*|\s[-–—|/@]\s.*|,\s.*")
_NOT_IN_A_NAME = re.compile(r"[?!:;\"“”…。，？！、=]|[,.]$|[a-z]{4}\. ")
_NOT_IN_A_DESCRIPTION = re.compile(r"[?!:。？！]|[,.]$|[)\]] \w|(?: \S+){9}")
_ABBREVIATED = re.compile(r"\b(?:\w|[JS]r|Inc|Ltd)\.$")
_ROLE = re.compile(
    r"(?i)(?:the )?(?:(?:unknown |unidentified )?(?:speaker|spk)|sprecher|locuteur|hablante"
    r"|说话人|發言人|发言人|話者"
    r"|host|co-host|guest|interview(?:er|ee)|moderator|narrator|chair|announcer|reporter|anchor|operator"
    r"|caller|participant|presenter|respondent)(?:[ _-]?(?:\d{1,3}|[A-Z]))?|S\d{1,2}"
)
_PARTICLE = re.compile("al|and|bin|da|de|del|den|der|di|dos|du|el|for|la|le|of|the|van|von|y")
_LEAD_IN = re.compile(
    "(?i)again|agenda|also|and|answer|attendees|bonus|breaking|but|chapter|date|duration|episode|example|fact"
    "|finally|first|hello|here|hi|hint|however|important|keywords|language|last|length|listen|location|look"
    "|next|no|note|now|number|oh|ok|okay|one|part|participants|plus|problem|question|quote|recorded|remember"
    "|reminder|result|right|rule|second|see|so|source|speakers|spoiler|step|subject|summary|thank|thanks|then"
    "|third|three|time|tip|title|today|tonight|topic|transcript|two|update|warning|well|yeah|yes"
)
_FUNCTION_WORD = re.compile(
    r"(?i)(?<!\S)(?:about|after|are|around|at|be|before|by|from|had|has|have|he|her|his|i|if|in|is|it|it's|its"
    r"|me|my|not|on|or|our|said|says|she|that|that's|the|their|there|they|this|till|to|until|us|was|we|were"
    r"|what|when|which|with|you|your)(?!\S)"
)


def may_be_name(label: str) -> bool:
    """Whether it could be a name, in a file that has them: `john smith`, `王伟`, `Dana - head of sales`."""
    if not 0 < len(label) <= MAX_NAME_CHARACTERS:
        return False
    core = _core(label)
    words, description = core.split(), label[len(core) :]
    return (
        0 < len(words) <= _MAX_NAME_WORDS
        and not _NOT_IN_A_NAME.search(_ABBREVIATED.sub("", core))
        and not _NOT_IN_A_DESCRIPTION.search(_ABBREVIATED.sub("", description))
        and (description[:1] != "," or not _FUNCTION_WORD.search(description))
        and not _LEAD_IN.fullmatch(words[0])
        and (any(map(str.isalpha, core)) or sum(map(str.isdigit, core)) > 6)
        and (len(words) > 1 or core.isascii() or core.lower() != core.upper() or len(core) <= 10)
        and (
            not _FUNCTION_WORD.search(core)
            or (_is_capitalised(words) and (not core.isupper() or words[0] == "THE"))
        )
    )


def looks_like_name(label: str) -> bool:
    return is_role(label) or (may_be_name(label) and _is_capitalised(_core(label).split()))


def is_role(label: str) -> bool:
    """`Host`, `SPEAKER_01` and the like."""
    return _ROLE.fullmatch(_core(label)) is not None and may_be_name(label)


def without_dash(text: str) -> str:
    """Captions open each side of a dialogue with a dash."""
    return text[dash.end() :] if (dash := _DASH.match(text)) else text


def split_speaker(line: str) -> tuple[str | None, str]:
    """The `Name:` that opens a line, if any, and the rest, where there is no file to judge by."""
    label, rest = _label(without_dash(line), "colon")
    return (label, rest) if label is not None and looks_like_name(label) else (None, line)


class Names:
    """Learns how a file labels its lines, and then parts each line's name from its speech."""

    def __init__(self) -> None:
        self._lines = 0
        self._lower_case_lines = 0
        self._counts: dict[str, Counter[str]] = {style: Counter() for style in _STYLES}
        self._before_capital: Counter[str] = Counter()
        self._declared: set[str] = set()
        """Labels that their form alone shows to be names."""
        self._distinct: set[str] = set()
        """Labels of several words, or in capitals."""
        self._first_line: dict[str, int] = {}
        self._accepted: dict[str, set[str]] = {}

    def learn(self, lines: Iterable[str]) -> None:
        for line in lines:
            for index, text in enumerate(TURN_MARK.split(line)[::2]):
                if text := without_dash(text.strip()):
                    self._count(text, after_mark=index > 0)
        self._accepted = {style: self._of_rare_style(style) for style in _STYLES if style != "colon"}
        self._accepted["colon"] = self._before_colons()

    def split(self, text: str) -> tuple[str | None, str]:
        """The name that opens a line, if any, and the rest."""
        text = without_dash(text)
        for style, accepted in self._accepted.items():
            if accepted:
                label, rest = _label(text, style)
                if label in accepted:
                    return label, rest
        return None, text

    def doubts(self, name: object) -> bool:
        """Whether a label that was taken for a name no longer seems one, now that more lines have come."""
        return name in self._counts["colon"] and name not in self._accepted["colon"]

    def recurs(self, label: str) -> bool:
        return any(counts[label] > 1 for counts in self._counts.values())

    def _count(self, text: str, after_mark: bool) -> None:
        self._lines += 1
        speech = text
        for style in _STYLES if _MAY_HAVE_LABEL.match(text) else ():
            label, rest = _label(text, style)
            counts = self._counts[style]
            if label is None or (label not in counts and len(counts) >= MAX_NAMES):
                continue
            counts[label] += 1
            if style == "colon":
                speech = rest
                self._first_line.setdefault(label, self._lines)
                self._before_capital[label] += not rest[:1].islower()
                if text[0] == "[" or (after_mark and looks_like_name(label)):
                    self._declared.add(label)
                # Among words that are all capitals, a label's capitals say nothing.
                if len(_core(label).split()) > 1 or (label.isupper() and not rest.isupper()):
                    self._distinct.add(label)
        self._lower_case_lines += speech[:1].islower()

    def _of_rare_style(self, style: str) -> set[str]:
        counts = self._counts[style]
        roles = {label for label in counts if is_role(label)}
        labels = {label for label in counts if may_be_name(label) and not names_a_sound(label)}
        sure = sum(
            counts[label]
            for label in labels
            if counts[label] > 1 or (looks_like_name(label) and " " in label and not label.isupper())
        )
        total = sum(counts[label] for label in labels)
        usual = sure * 2 >= total > self._counts["colon"].total() and total * 4 >= self._lines * 3
        return labels | roles if usual else roles if style == "bracket" else set()

    def _before_colons(self) -> set[str]:
        counts, lines = self._counts["colon"], self._lines
        uncased = self._lower_case_lines * 5 > lines * 4
        total = counts.total()
        possible = {label for label in counts if may_be_name(label)}
        # A name is followed by a new sentence; a word that only introduces something, by the rest of its own.
        fitting = {label for label in possible if uncased or self._before_capital[label] * 2 >= counts[label]}
        likely = {label for label in fitting if looks_like_name(label)}
        recurring = {label for label in counts if counts[label] > 1}
        whole_names = {
            label for label in possible if " " in label and (label.islower() or looks_like_name(label))
        }
        declared = self._declared | {label for label in counts if is_role(label)}
        if total * 2 > lines and (recurring or likely or len(fitting) > 1) and (total > 1 or total == lines):
            often = {label for label in recurring if counts[label] * 20 >= total}
            once = possible if total * 10 >= lines * 9 else fitting | whole_names
            return declared | often | (recurring & possible) | once
        # Some tools name the speaker only where it changes, but they all name the first.
        first = min((self._first_line[label] for label in likely | (fitting & recurring)), default=lines)
        labelled = sum(counts[label] for label in likely)
        take_turns = len(fitting & recurring) > 1 or len(likely & self._distinct) > 1
        has_names = (
            declared
            or any(self._first_line[label] <= 2 for label in likely & self._distinct)
            or (take_turns and (first <= _OPENING_LINES or labelled * 8 >= lines))
            or (len(likely) > 1 and labelled * 4 >= lines)
        )
        if not has_names:
            return set()
        return declared | (recurring & possible) | (fitting | whole_names if total * 5 >= lines else likely)


def _label(text: str, style: str) -> tuple[str | None, str]:
    match = _STYLES[style].match(text)
    if match is None:
        return None, text
    return " ".join(match[match.lastindex or 1].split()), text[match.end() :]


def _core(label: str) -> str:
    return _DESCRIPTION.sub("", label)


def _is_capitalised(words: list[str]) -> bool:
    return (
        words[0][0].isupper()
        and not words[-1][0].islower()
        and not any(word[0].islower() and not _PARTICLE.fullmatch(word) for word in words)
    )
