"""NIST CTM, as input events."""

import re

from segue.schemas.errors import BadEvent
from segue.schemas.inputs import InputEvent, Word

_NUMBER = r"\d{1,9}(?:[.,]\d*)?(?:[eE]-\d+)?|\.\d+"
CTM_LINE = re.compile(
    rf"\s*(\S{{1,256}})\s+(\S{{1,64}})\s+({_NUMBER})\s+({_NUMBER})\s+(\S+)(?:\s+\S+){{0,3}}\s*"
)
_NOT_A_WORD = re.compile(r"<.*>|\[.*\]|!SIL")


def read_ctm(text: str, stream: str) -> list[InputEvent]:
    """A file of one recording is one stream; in a file of several, each recording names its own."""
    recordings: dict[str, list[Word]] = {}
    for number, line in enumerate(text.split("\n"), 1):
        if not line.strip() or line.lstrip().startswith((";;", "#")):
            continue
        if (match := CTM_LINE.fullmatch(line)) is None:
            raise BadEvent(f"line {number}: expected `recording channel start duration word`")
        recording, channel, spelling = match[1], match[2], match[5]
        start, duration = (float(field.replace(",", ".")) for field in (match[3], match[4]))
        if not _NOT_A_WORD.fullmatch(spelling):
            word = Word(spelling.strip("()"), start, round(start + duration, 3), f"channel {channel}")
            recordings.setdefault(recording, []).append(word)
    events: list[InputEvent] = []
    for recording, words in recordings.items():
        one_channel = len({word.speaker for word in words}) == 1
        for word in sorted(words, key=lambda word: word.start or 0.0):
            word.stream = recording if len(recordings) > 1 else stream
            word.speaker = None if one_channel else word.speaker
            events.append(word)
    return events
