"""Runs one stream's events through the transcript's stages, and lists the gaps that they make due."""

from collections.abc import Callable
from math import inf

from segue.engine.options import Options
from segue.engine.transcript.captions import has_marks
from segue.engine.transcript.doubts import Verdict, believable, brought_back, direction, heard_words
from segue.engine.transcript.editor import Editor
from segue.engine.transcript.schedule import Schedule
from segue.engine.transcript.spans import SAID, Said, span
from segue.engine.transcript.state import Transcript
from segue.schemas import Break, InputEvent, Notice, Speaker, Tick, Word
from segue.schemas.words import split_words

MAX_NAMES = 256
# A gap this near before a break would leave a scrap of a chapter.
SCRAP_SECONDS = 6.0
MILLISECONDS = (
    "the times seem to be in milliseconds, and are read as such: `start` and `end` should be in seconds"
)


class Listener:
    """What it finds waits in `schedule` and `outputs`. A subclass uses them up in `settle`."""

    __slots__ = ("_editor", "outputs", "schedule", "transcript")

    def __init__(
        self, transcript: Transcript, options: Options, lookahead: int, lines: bool, hints: bool
    ) -> None:
        self.transcript = transcript
        self.schedule = Schedule(transcript, options, lookahead, hints, self.settle)
        self._editor = Editor(self.schedule, lines, self.settle, self.revised)
        self.outputs = self._editor.outputs

    def settle(self) -> None:
        """Decide the due gaps, and then `trim`. It is called before any unit changes."""
        self.schedule.trim()

    def revised(self, place: int) -> None:
        """The units' text has changed from `place` on."""

    def broke(self, title: str | None) -> None:
        """A break has come, and all gaps before it are settled."""

    def apply(self, event: InputEvent, turn: int) -> None:
        """Apply any event but a `start` or an `end`."""
        self.schedule.turn = turn
        transcript = self.transcript
        if isinstance(event, SAID):
            partials = transcript.partials
            if not event.final:
                self._each(self._hear, partials.hold(event))
            elif not transcript.resends.is_resent(event) or transcript.doubts.surround(event):
                if partials.latest or partials.passed or partials.counted_until is not None:
                    self._each(self._hear, partials.settle(event))
                elif type(event) is Word and event.id is None and transcript.roll_up.held is None:
                    self._read(event)
                else:
                    self._hear(event)
        elif isinstance(event, Tick):
            self._each(self._read, transcript.roll_up.release())
            self._tick(event.time)
        elif isinstance(event, Speaker):
            transcript.names[str(event.speaker)] = event.name
            if len(transcript.names) > MAX_NAMES:
                del transcript.names[next(iter(transcript.names))]
        elif isinstance(event, Break) and (
            event.id is None or not transcript.resends.has_seen(f"break {event.id}")
        ):
            if transcript.partials.counted_until is not None:
                self._each(self._hear, transcript.partials.drain())
            self._each(self._read, transcript.roll_up.release())
            self._break(event.title)

    def end(self, turn: int) -> None:
        """Count all that is held back, and make every gap due."""
        self.schedule.turn = turn
        self._each(self._hear, self.transcript.partials.drain())
        self._each(self._read, self.transcript.roll_up.release())
        self._flush()

    @staticmethod
    def _each(step: Callable[[Said], None], speeches: list[Said]) -> None:
        for speech in speeches:
            step(speech)

    def _hear(self, speech: Said) -> None:
        """Take in final speech that is no resend."""
        transcript = self.transcript
        if speech.id is not None:
            if transcript.roll_up.held is not None and str(transcript.roll_up.held.id) == str(speech.id):
                self._each(self._read, transcript.roll_up.release())
            if self._editor.corrects(speech):
                return
        if isinstance(speech, Word):
            if transcript.roll_up.held is not None:
                self._each(self._read, transcript.roll_up.release())
            self._read(speech)
        else:
            for new in transcript.roll_up.unroll(speech):
                self._read(new)

    def _read(self, speech: Said) -> None:
        marks = self.transcript.marks
        if marks.speaker is None and (speech.text.isalnum() or not has_marks(speech.text)):
            self._place(speech)
            return
        for event in marks.read(speech):
            if isinstance(event, Break):
                self._break(None)
            else:
                self._place(event)

    def _place(self, speech: Said) -> None:
        transcript = self.transcript
        clock, doubts, assembler = transcript.clock, transcript.doubts, transcript.assembler
        words = split_words(speech.text)
        if not words:
            if speech.end is not None:
                self._tick(speech.end)
            return
        piece = clock.locate(speech, words)
        if doubts.resending:
            if piece.end <= clock.spoken + 0.3 and heard_words(piece, self.transcript.recent_units) * 2 > len(
                words
            ):
                return
            doubts.resending = False
        away = direction(speech, piece, clock, assembler.offset, assembler.speaker)
        if doubts.held and away != doubts.direction and span(speech) is not None:
            self._resolve(piece.start if not away or away < doubts.direction else inf)
            self._place(speech)
        elif away or doubts.held:
            doubts.add(speech, len(words), away)
            self._resolve(None)
        else:
            self._editor.append(speech, piece)

    def _resolve(self, following: float | None) -> None:
        """Let the doubted speech go, if it is now clear what it is."""
        transcript = self.transcript
        clock, doubts = transcript.clock, transcript.doubts
        verdict = doubts.verdict(clock, self.transcript.recent_units, following) if doubts.held else None
        if verdict is None:
            return
        held = doubts.take()
        if verdict in (Verdict.LATE, Verdict.RESENT):
            doubts.resending = verdict is Verdict.RESENT
            self._editor.insert(held, doubts.resending)
            return
        first = next(filter(None, map(span, held)))[0]
        if verdict is Verdict.STRAY:
            held = brought_back(held, clock, following or 0.0)
            transcript.resends.latest_start = clock.sent_time(max(following or 0.0, clock.latest_start))
        elif verdict is Verdict.RESET:
            clock.restart(first)
            transcript.resends.latest_start = max(speech.start or 0.0 for speech in held)
            transcript.resends.records.clear()
        elif verdict is Verdict.MILLISECONDS:
            clock.units_a_second = 1000.0
            self.outputs.append(
                (self.schedule.turn, Notice(transcript.stream, transcript.session, "times", MILLISECONDS))
            )
        # The first is now beyond doubt. Of a mixed run, the others may not be.
        self._editor.append(held[0], believable(clock.locate(held[0], split_words(held[0].text))))
        self._each(self._place, held[1:])
        if following is not None:
            self._resolve(following)

    def _tick(self, sent: float) -> None:
        clock, doubts = self.transcript.clock, self.transcript.doubts
        if doubts.direction > 0 and sent >= max(speech.start or speech.end or 0.0 for speech in doubts.held):
            self._resolve(inf)
        time = clock.stream_time(sent)
        if doubts.direction < 0 and time >= clock.latest_start:
            self._resolve(time)
            time = min(time, clock.stream_time(sent))
        if clock.tick(time):
            self.schedule.fall_due(time)

    def _break(self, title: str | None) -> None:
        transcript = self.transcript
        first = self._flush()
        for gap, due in zip(
            range(transcript.next_gap - 1, first - 1, -1), reversed(self.schedule.due), strict=False
        ):
            due.ruled_out |= transcript.assembler.units[gap].time > transcript.clock.spoken - SCRAP_SECONDS
        self.settle()
        transcript.assembler.break_pending = transcript.assembler.offset > 0
        self.broke(title)

    def _flush(self) -> int:
        """Make every gap due. Returns the place of the first that was not."""
        self._resolve(inf)
        self.transcript.assembler.close_unit()
        waiting = len(self.transcript.assembler.units) - self.transcript.next_gap
        self.schedule.fall_due(inf, ending=True)
        return self.transcript.next_gap - waiting
