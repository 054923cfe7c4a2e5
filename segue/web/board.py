"""What the server shows of each stream. All of it is bounded."""

from bisect import bisect_left
from collections.abc import Iterable
from itertools import count
from operator import attrgetter

from msgspec.structs import asdict, replace

from segue.schemas import End, InputEvent, OutputEvent, Score, Segment, Speech, Start, Utterance
from segue.schemas.api import Line, Point, Progress, StreamDetail, StreamSummary
from segue.schemas.chapters import Transcript
from segue.schemas.speech_log import Listener
from segue.schemas.words import split_words

MAX_STREAMS = 20_000
MAX_ENDED_STREAMS = 100
MAX_SEGMENTS = 1000
WORD_BUDGET = 2_000_000
"""Streams share it evenly, and each keeps its latest words."""
MOST_WORDS = 200_000
_offset = attrgetter("offset")


class View:
    """One stream. On Kafka its speech, segments and scores come from three topics, in no common order."""

    def __init__(self, stream: str, epoch: int) -> None:
        self.stream = stream
        self.epoch = epoch
        self.listener = Listener()
        self.speech_session: str | None = None
        self.speaking = False
        self.lines: list[Line] = []
        self.words = 0
        self.time: float | None = None
        self.segments: list[Segment] = []
        self.scores: list[Point] = []
        self.score_session: str | None = None

    @property
    def session(self) -> str | None:
        return self.segments[-1].session if self.segments else None

    @property
    def aligned(self) -> bool:
        return self.speech_session is None or self.session in (None, self.speech_session)

    @property
    def open(self) -> bool:
        if not self.segments or (self.speech_session is None and self.speaking):
            return self.speaking
        return not self.segments[-1].last

    def summary(self) -> StreamSummary:
        current = self.segments[-1] if self.segments else None
        times = [self.time, *((current.start, current.end) if current else ())]
        # After a reset of the recogniser's clock, only the outputs' times keep growing.
        times += [point.time for point in self.scores[-1:] if self.score_session == self.session]
        time = max((time for time in times if time is not None), default=None)
        words = max(self.words, current.end_offset or current.offset) if current else self.words
        return StreamSummary(
            self.stream, self.open, time, words, current.index + 1 if current else 0, current
        )

    def detail(self) -> StreamDetail:
        return StreamDetail(**asdict(self.summary()), segments=self.segments)

    def progress(self, lines_from: int, scores_from: int) -> Progress:
        scores = self.scores if self.session in (None, self.score_session) else []
        return Progress(
            self.epoch,
            self.aligned,
            self.lines[bisect_left(self.lines, lines_from, key=_offset) :],
            " ".join(partial.text for partial in self.listener.partials.values()),
            scores[bisect_left(scores, scores_from, key=_offset) :],
        )

    def transcript(self) -> Transcript:
        """The chapters so far, with the open one closed at the latest speech."""
        segments, now = list(self.segments), self.summary()
        if segments[-1].status == "open":
            segments[-1] = replace(
                segments[-1], status="closed", last=True, end=now.time, end_offset=now.words
            )
        lines = self.lines if self.aligned else []
        speech = [Utterance(line.text, speaker=line.speaker) for line in lines]
        return Transcript(segments, speech, lines[0].offset if lines else 0)


class Board:
    """The views of all open streams, and of those that ended last."""

    def __init__(self) -> None:
        self.views: dict[str, View] = {}
        self._ended: dict[str, None] = {}
        self._epochs = count()

    def hear(self, event: InputEvent, position: str | None = None) -> None:
        """Take in an input event. `position` names the session, if the event opens one on Kafka."""
        if event.stream not in self.views and not isinstance(event, Speech | Start):
            return
        view = self._view(event.stream)
        if isinstance(event, Start):
            opens = not view.listener.repeats(event)
        else:
            opens = isinstance(event, Speech) and not view.speaking
        heard = view.listener.hear(event)
        if opens:
            view.epoch, view.speaking, view.lines, view.words, view.time = (
                next(self._epochs),
                True,
                [],
                0,
                None,
            )
            view.speech_session = position and ((isinstance(event, Start) and event.session) or position)
        if not isinstance(event, Start):
            for speech in heard:
                self._add_line(view, speech)
        if isinstance(event, End):
            view.speaking = False
            if not view.segments:
                self._retire(view)

    def show(self, outputs: Iterable[OutputEvent]) -> None:
        for output in outputs:
            if isinstance(output, Segment):
                self._add_segment(self._view(output.stream), output)
            elif isinstance(output, Score):
                view = self._view(output.stream)
                if view.score_session != output.session:
                    view.score_session, view.scores, view.epoch = output.session, [], next(self._epochs)
                view.scores.append(Point(output.offset, output.time, output.score))
                self._trim(view.scores, output.offset)

    def _view(self, stream: str) -> View:
        if stream not in self.views:
            if len(self.views) >= MAX_STREAMS:
                self._drop(next(iter(self._ended or self.views)))
            self.views[stream] = View(stream, next(self._epochs))
        return self.views[stream]

    def _add_line(self, view: View, speech: Speech) -> None:
        if words := len(split_words(speech.text)):
            view.lines.append(Line(view.words, speech.start, speech.speaker, speech.text))
            view.words += words
            view.time = next((time for time in (speech.end, speech.start) if time is not None), view.time)
            self._trim(view.lines, view.lines[-1].offset)

    def _add_segment(self, view: View, segment: Segment) -> None:
        if view.session != segment.session:
            view.segments, view.epoch = [], next(self._epochs)
        while view.segments and view.segments[-1].index >= segment.index:
            view.segments.pop()
        view.segments.append(segment)
        del view.segments[:-MAX_SEGMENTS]
        self._ended.pop(view.stream, None)
        if segment.last:
            # The worker closes idle streams by itself, and their next speech opens a new session.
            view.speaking = view.speaking and view.speech_session != segment.session
            self._retire(view)

    def _trim(self, items: list[Line] | list[Point], latest: int) -> None:
        kept = min(MOST_WORDS, WORD_BUDGET // (len(self.views) - len(self._ended) + 1))
        # Trimming only past some slack keeps the cost of an append constant.
        if latest - items[0].offset > kept * 1.25:
            del items[: bisect_left(items, latest - kept, key=_offset)]

    def _retire(self, view: View) -> None:
        self._ended[view.stream] = None
        while len(self._ended) > MAX_ENDED_STREAMS or (
            sum(min(self.views[stream].words, MOST_WORDS) for stream in self._ended) > WORD_BUDGET
        ):
            self._drop(next(iter(self._ended)))

    def _drop(self, stream: str) -> None:
        self._ended.pop(stream, None)
        del self.views[stream]
