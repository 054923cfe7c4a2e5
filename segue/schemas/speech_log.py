"""A stream's speech as the outputs' offsets count it, for showing a transcript under its chapters."""

from collections import defaultdict
from collections.abc import Iterable

from segue.schemas.inputs import End, InputEvent, Speech, Start, Word
from segue.schemas.outputs import Segment
from segue.schemas.words import split_words

RECENT_EVENTS = 512
MAX_PARTIALS = 32
RESENT_WITHIN = 20.0


class Listener:
    """Picks out the events of one stream that count: finals, once each, and partials left at the end."""

    def __init__(self) -> None:
        self.partials: dict[str | int | None, Speech] = {}
        self._recent: dict[tuple[object, ...], None] = {}
        self._latest_start = 0.0
        self._start: Start | None = None

    def hear(self, event: InputEvent) -> list[Speech]:
        if isinstance(event, End) or (isinstance(event, Start) and not self.repeats(event)):
            pending = list(self.partials.values())
            self.partials, self._recent, self._latest_start = {}, {}, 0.0
            self._start = event if isinstance(event, Start) else None
            return pending
        if not isinstance(event, Speech) or (event.final and self._is_resent(event)):
            return []
        self.partials.pop(event.speaker, None)
        if event.final:
            self.partials.pop(None, None)
            if event.start is not None and not 0 <= self._latest_start - event.start <= RESENT_WITHIN:
                self._latest_start = event.start
            return [event]
        if len(self.partials) < MAX_PARTIALS:
            self.partials[event.speaker] = event
        return []

    def repeats(self, start: Start) -> bool:
        """Whether a `start` is a resent copy of the one that opened the stream."""
        if self._start is None:
            return False
        if start.session is not None:
            return start.session == self._start.session
        return start.id is not None and start == self._start

    def _is_resent(self, speech: Speech) -> bool:
        start = speech.start
        if speech.id is None and (start is None or speech.end in (None, start) or type(speech) is Word):
            return False
        identity = (
            speech.id,
            start,
            speech.text,
            *((speech.end, speech.speaker) if speech.id is None else ()),
        )
        if identity in self._recent:
            return speech.id is not None or 0 <= self._latest_start - (start or 0.0) <= RESENT_WITHIN
        self._recent[identity] = None
        if len(self._recent) > RECENT_EVENTS:
            del self._recent[next(iter(self._recent))]
        return False


class SpeechLog:
    """Keeps the speech of many streams until each one's last segment closes."""

    def __init__(self) -> None:
        self._listeners: defaultdict[str, Listener] = defaultdict(Listener)
        self._speech: defaultdict[str, list[Speech]] = defaultdict(list)

    def add(self, events: Iterable[InputEvent]) -> None:
        for event in events:
            self._speech[event.stream] += self._listeners[event.stream].hear(event)

    def take(self, last: Segment) -> list[Speech]:
        """The speech of the session that `last` ends. That of a later session stays."""
        speech = self._speech[last.stream]
        count = words = 0
        while count < len(speech) and words < (last.end_offset or 0):
            words += len(split_words(speech[count].text))
            count += 1
        self._speech[last.stream] = speech[count:]
        return speech[:count]
