"""Where every reader of text ends: pieces of speech become events, and lines with no time get one."""

from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise

from segue.schemas.inputs import Break, InputEvent, Speech, Utterance, Word
from segue.schemas.read.labels import TURN_MARK, UNNAMED, Names
from segue.schemas.read.sentences import Sentences
from segue.schemas.read.sounds import without_sounds
from segue.schemas.words import WORDS_PER_SECOND, split_words

# Lines between two stamps are spread out to fill the gap, unless that makes them this much slower than usual.
SLOWEST = 1.6


class Turns:
    """Collects one stream's events. `>>` is a new speaker and `>>>` a new story, as captioners use them."""

    def __init__(self, stream: str, names: Names | None = None) -> None:
        self.events: list[InputEvent] = []
        self.speaker: str | int | None = None
        self._stream = stream
        self._names = names
        self._sentences = Sentences()
        self._in_story = False
        self._marks = 0

    def add(
        self,
        text: str,
        start: float | None = None,
        end: float | None = None,
        *,
        whole: bool | None = None,
        named: bool = False,
    ) -> bool:
        """Add a line, and say whether it held speech. A `named` one has its speaker, so it has no label.

        It is an utterance if it is `whole`, which by default means whole sentences.
        """
        first = len(self.events)
        for mark, speech in _at_marks(text):
            if len(mark) > 2 and self._in_story:
                self.events.append(Break(stream=self._stream))
                self._in_story = False
            name, speech = (None, speech) if named or self._names is None else self._names.split(speech)
            self._marks += bool(mark)
            if name is not None:
                self.speaker = name
            elif mark and not named:
                self.speaker = f"{UNNAMED}{self._marks}"
            if speech := without_sounds(speech):
                sentence = self._sentences.is_whole(speech, self.speaker)
                kind = Utterance if (sentence if whole is None else whole) else Word
                self.events.append(kind(speech, speaker=self.speaker, stream=self._stream))
                self._in_story = True
        added = [event for event in self.events[first:] if isinstance(event, Speech)]
        if added and start is not None:
            if end is None:
                added[0].start = round(start, 3)
            else:
                spread(added, start, max(start, end))
        return bool(added)

    def take(self) -> list[InputEvent]:
        events, self.events = self.events, []
        return events


def spread(lines: Sequence[Speech], start: float, end: float) -> None:
    """Share a span among lines, by their words."""
    edges = [0, *accumulate(map(_words, lines))] if len(lines) > 1 else [0, 1]
    times = [round(start + (end - start) * edge / edges[-1], 3) for edge in edges]
    for line, span in zip(lines, pairwise(times), strict=True):
        line.start, line.end = span


def fit_between_stamps(events: Sequence[InputEvent]) -> None:
    """Time the lines from one stamp to the next, so that no estimate of their length passes it."""
    block: list[Speech] = []
    following = limit = None
    for line in reversed([event for event in events if isinstance(event, Speech)]):
        block.append(line)
        if (start := line.start) is None:
            continue
        if following != start:
            limit = following if following is not None and following > start else None
        if line.end is not None:
            if len(block) > 1:
                spread(block[::-1], start, line.end)
        elif limit is not None:
            usual = sum(map(_words, block)) / WORDS_PER_SECOND
            if len(block) > 1 or start + usual > limit:
                spread(block[::-1], start, min(limit, start + usual * SLOWEST))
        block, following = [], start


def lead_up_to_first_stamp(events: Sequence[InputEvent], titles: bool) -> None:
    """Time the lines above the first stamp. `titles` take no time to say."""
    lines = [event for event in events if isinstance(event, Speech)]
    first = next((index for index, line in enumerate(lines) if line.start is not None), 0)
    if first and (stamp := lines[first].start) is not None:
        length = 0.0 if titles else sum(map(_words, lines[:first])) / WORDS_PER_SECOND * SLOWEST
        spread(lines[:first], max(0.0, stamp - length), stamp)


def _words(line: Speech) -> int:
    return len(split_words(line.text))


def _at_marks(text: str) -> Iterator[tuple[str, str]]:
    first, *rest = TURN_MARK.split(text)
    yield "", first.strip()
    yield from zip(rest[::2], map(str.strip, rest[1::2]), strict=True)
