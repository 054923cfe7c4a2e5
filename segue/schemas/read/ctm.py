"""NIST CTM, as input events."""

import re

from segue.schemas.inputs import InputEvent, Word
from segue.schemas.read.damage import Damage

_NUMBER = r"\d{1,9}(?:[.,]\d*)?(?:[eE]-\d+)?|\.\d+"
CTM_LINE = re.compile(
    rf"\s*(\S{{1,256}})\s+(\S{{1,64}})\s+({_NUMBER})\s+({_NUMBER})\s+(\S+)(?:\s+\S+){{0,3}}\s*"
)
ALTERNATIVE = re.compile(r"(?i)(?:\S+\s+){4}<ALT(_BEGIN|_END|)>")
_NOT_A_WORD = re.compile(r"<.*>|\[.*\]|!SIL|@")


def read_ctm(text: str, stream: str, damage: Damage) -> list[InputEvent]:
    """A file of one recording is one stream; in a file of several, each recording names its own."""
    recordings: dict[str, list[Word]] = {}
    passing_over = False
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        if not line or line.startswith((";;", "#")):
            continue
        if mark := ALTERNATIVE.match(line):
            # Of several ways to write the same speech, the first is kept.
            passing_over = not mark[1]
        elif (match := CTM_LINE.fullmatch(line)) is None:
            if not line.endswith(" @"):
                damage.note("expected `recording channel start duration word`", number)
        elif not passing_over and not _NOT_A_WORD.fullmatch(match[5]):
            start, duration = (float(field.replace(",", ".")) for field in (match[3], match[4]))
            word = Word(match[5].strip("()"), start, round(start + duration, 3), f"channel {match[2]}")
            recordings.setdefault(match[1], []).append(word)
    events: list[InputEvent] = []
    for recording, words in recordings.items():
        one_channel = len({word.speaker for word in words}) == 1
        for word in sorted(words, key=lambda word: word.start or 0.0):
            word.stream = recording if len(recordings) > 1 else stream
            word.speaker = None if one_channel else word.speaker
            events.append(word)
    return events
