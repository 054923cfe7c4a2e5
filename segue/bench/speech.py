"""The transcripts that are timed, and streams of any number and length made from them."""

from collections.abc import Iterator, Sequence
from itertools import count
from pathlib import Path
from typing import Literal, NamedTuple

from msgspec.structs import replace

from segue.corpora.documents import Document, Line, read_split
from segue.corpora.feeds import word_events
from segue.engine import Options
from segue.schemas import InputEvent, Speech, Utterance, Word
from segue.schemas.inputs import Profile
from segue.schemas.words import WORDS_PER_SECOND, split_words

Spoken = Iterator[Utterance | Word]
EventKind = Literal["utterance", "word"]

MEETINGS = ("ami", "icsi")
NEWSCASTS = "voa_newscasts"
# Each way to run Segue, and the words that give it a few seconds' work.
METHODS: dict[str, tuple[Options, int]] = {
    "fast": (Options(model="fast"), 500_000),
    "default": (Options(), 30_000),
    "bilstm": (Options(method="bilstm"), 150_000),
    "m3seg": (Options(method="m3seg"), 10_000),
}
_LONGEST_PAUSE = 10.0
_GOLDEN_RATIO = 0.6180339887


class Setup(NamedTuple):
    corpora: Path
    scale: float = 1.0
    """The share of each sample to use."""
    methods: Sequence[str] = tuple(METHODS)

    def documents(self, *names: str) -> list[Document]:
        splits = [read_split(self.corpora / name, "dev") for name in names]
        return [document for split in splits for document in split[: self.scaled(len(split))]]

    def scaled(self, amount: float) -> int:
        return max(1, round(amount * self.scale))


def options_of(method: str, profile: Profile = "meeting") -> Options:
    return replace(METHODS[method][0], profile=profile)


def words_in(events: Sequence[InputEvent]) -> int:
    return sum(len(split_words(event.text)) for event in events if isinstance(event, Speech))


def opening(documents: Sequence[Document], words: int) -> list[Document]:
    """The documents' first `words` words, in whole lines."""
    kept = []
    for document in documents:
        if words > 0:
            offsets = document.offsets()
            kept.append(replace(document, lines=document.lines[: sum(at < words for at in offsets[:-1])]))
            words -= offsets[-1]
    return kept


class Reel:
    """The documents end to end, in a loop. Each stream plays it from a place of its own.

    The places lie far apart because an encoder embeds a batch's equal texts once, which would flatter it.
    """

    def __init__(self, documents: Sequence[Document]) -> None:
        self._lines: list[tuple[Line, float, float]] = []
        for document in documents:
            start = end = -_LONGEST_PAUSE
            for line in document.lines:
                if words := len(split_words(line.text)):
                    begins = max(end, 0.0) if line.start is None else line.start
                    step = min(max(begins - start, 0.0), end - start + _LONGEST_PAUSE)
                    start, end = begins, begins + words / WORDS_PER_SECOND if line.end is None else line.end
                    self._lines.append((Line(line.text, line.speaker), step, max(end - start, 0.0)))

    def play(self, stream: int, kind: EventKind, clock: float = 0.0) -> Spoken:
        """A stream's endless speech, from `clock` on."""
        name = str(stream)
        for place in count(int(stream * _GOLDEN_RATIO % 1 * len(self._lines))):
            line, step, duration = self._lines[place % len(self._lines)]
            clock += step
            one = Document(name, [replace(line, start=round(clock, 2), end=round(clock + duration, 2))])
            for event in word_events(one) if kind == "word" else one.events():
                if isinstance(event, Speech):
                    yield event


def take_turns(streams: Sequence[Spoken], words: int) -> list[InputEvent]:
    """One event from each stream in turn, as live feeds arrive, until there are `words` words."""
    events: list[InputEvent] = []
    while words > 0:
        turn = [next(stream) for stream in streams]
        events += turn
        words -= words_in(turn)
    return events
