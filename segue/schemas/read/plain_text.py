"""Plain text, as input events. It has no times, unless its lines open with them."""

import re

from segue.schemas.inputs import InputEvent, Utterance, Word
from segue.schemas.read.labels import split_speaker, without_sounds
from segue.schemas.read.sentences import Sentences
from segue.schemas.times import parse_stamp

_TIME = r"(?:\d{1,3}:)?\d{1,2}:\d\d(?:[.,]\d{1,3})?"
_OPENING_TIME = re.compile(rf"[\[(]({_TIME})(?: *--?> *({_TIME}))?[\])]\s*|({_TIME})$|(\d\d?:\d\d:\d\d)\s+")
# `Name (1:05): text`, or `Name 1:05` on a line of its own.
_NAME_AND_TIME = re.compile(rf"([^:]{{1,60}}?) (?:[\[(]({_TIME})[\])]:?|({_TIME})$)")
_INNER_STOP = re.compile(r"[.?!](?:\s|$)|[。？！]")


class TextReader:
    """Reads one stream's lines, as they come."""

    def __init__(self, stream: str) -> None:
        self._stream = stream
        self._sentences = Sentences()
        self._speaker: str | None = None
        self._span: tuple[float | None, float | None] = (None, None)
        self._punctuated = False

    def read(self, text: str) -> list[InputEvent]:
        events: list[InputEvent] = []
        for line in (" ".join(line.split()) for line in text.splitlines()):
            if (named := _NAME_AND_TIME.match(line)) and split_speaker(f"{named[1]}:")[0]:
                line = f"[{named[2] or named[3]}] {named[1]}: {line[named.end() :]}"
            if times := _OPENING_TIME.match(line):
                start = parse_stamp(times[1] or times[3] or times[4])
                self._span = (start, max(start, parse_stamp(times[2])) if times[2] else None)
                line = line[times.end() :]
            name, line = split_speaker(line)
            self._speaker = name or self._speaker
            if speech := without_sounds(line):
                self._punctuated = self._punctuated or _INNER_STOP.search(speech) is not None
                # Where there is no punctuation, line ends are the only sign of where utterances start.
                whole = self._sentences.is_whole(speech, self._speaker) or not self._punctuated
                kind = Utterance if whole else Word
                events.append(kind(speech, *self._span, self._speaker, stream=self._stream))
                self._span = (None, None)
        return events
