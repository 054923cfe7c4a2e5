"""Runs one stream's events through the transcript's stages, and lists the gaps that they make due."""

from collections.abc import Callable
from math import inf

from msgspec import Struct, field
from msgspec.structs import replace

from segue.engine.transcript import revise
from segue.engine.transcript.assemble import Assembler
from segue.engine.transcript.captions import UNNAMED, Marks, RollUp, has_marks, without_marks
from segue.engine.transcript.clock import RATE_WORDS, Clock
from segue.engine.transcript.doubts import Doubts, Verdict, believable, direction, heard_words
from segue.engine.transcript.partials import Partials
from segue.engine.transcript.resends import Record, Resends, overlapping
from segue.engine.transcript.schedule import HINT_SECONDS, SPARE_UNITS, Due, Schedule
from segue.engine.transcript.spans import Said, span
from segue.engine.transcript.units import HISTORY_UNITS, Piece, Unit
from segue.schemas import Break, InputEvent, Line, Notice, Speaker, Tick, Utterance, Word
from segue.schemas.words import close_up, split_words

MAX_NAMES = 256
# So many due gaps are rated at once, which bounds the memory that one very long event takes.
GAPS_PER_PART = 4096
# A gap this near before a break would leave a scrap of a chapter.
SCRAP_SECONDS = 6.0
# Estimates are stretched up to the next stamp, unless so much is left over that it must be silence.
MOST_STRETCH = 1.5
HEADING_WORDS = 40
MILLISECONDS = (
    "the times seem to be in milliseconds, and are read as such: `start` and `end` should be in seconds"
)


class Transcript(Struct, gc=False):
    """All that the stages remember of a stream."""

    stream: str
    session: str
    partials: Partials = field(default_factory=Partials)
    resends: Resends = field(default_factory=Resends)
    roll_up: RollUp = field(default_factory=RollUp)
    marks: Marks = field(default_factory=Marks)
    doubts: Doubts = field(default_factory=Doubts)
    clock: Clock = field(default_factory=Clock)
    assembler: Assembler = field(default_factory=Assembler)
    names: dict[str, str] = field(default_factory=dict)
    next_gap: int = 0
    """The place in the buffer of the first gap that is not yet due."""
    next_peek: int = 0
    """The same, for hints."""

    @property
    def uncounted(self) -> str:
        """The speech that has come, and does not count yet."""
        held = [*self.doubts.held, *self.partials.passed, *self.partials.latest]
        return " ".join(speech.text for speech in held)


class Listener:
    """What it finds waits in `due`, `peeks` and `outputs`. A subclass uses them up in `settle`."""

    __slots__ = ("due", "hints", "lines", "outputs", "peeks", "schedule", "transcript", "turn")

    def __init__(self, transcript: Transcript, schedule: Schedule, lines: bool, hints: bool) -> None:
        self.transcript = transcript
        self.schedule = schedule
        self.lines = lines
        self.hints = hints and schedule.delay > HINT_SECONDS
        self.due: list[Due] = []
        self.peeks: list[Due] = []
        self.outputs: list[tuple[int, Line | Notice]] = []
        self.turn = 0
        transcript.next_peek = max(transcript.next_peek, transcript.next_gap)

    def settle(self) -> None:
        """Decide the due gaps, and then `trim`. It is called before any unit changes."""
        self.trim()

    def revised(self, place: int) -> None:
        """The units' text has changed from `place` on."""

    def broke(self, title: str | None) -> None:
        """A break has come, and all gaps before it are settled."""

    def trim(self) -> int:
        """Forget the due gaps, and the units that no later one needs. Returns how many units went."""
        transcript = self.transcript
        surplus = max(0, transcript.next_gap - HISTORY_UNITS)
        del transcript.assembler.units[:surplus]
        transcript.next_gap -= surplus
        transcript.next_peek = max(transcript.next_peek - surplus, transcript.next_gap)
        self.due.clear()
        self.peeks.clear()
        return surplus

    def apply(self, event: InputEvent, turn: int) -> None:
        """Apply any event but a `start` or an `end`."""
        self.turn = turn
        transcript = self.transcript
        if isinstance(event, Utterance | Word):
            partials = transcript.partials
            if not event.final:
                self._each(self._hear, partials.hold(event))
            elif not transcript.resends.is_resent(event) or transcript.doubts.surround(event):
                if partials.latest or partials.passed or partials.counted_until is not None:
                    self._each(self._hear, partials.settle(event))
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
        self.turn = turn
        self._each(self._hear, self.transcript.partials.drain())
        self._each(self._read, self.transcript.roll_up.release())
        self._flush()

    def deadline(self) -> float | None:
        """The time on the recogniser's clock past which every gap so far is due, or None if nothing waits."""
        transcript = self.transcript
        assembler, clock, doubts = transcript.assembler, transcript.clock, transcript.doubts
        times = [
            unit.time for unit in [*assembler.units[transcript.next_gap :][-1:], assembler.growing] if unit
        ]
        if doubts.direction < 0 or transcript.roll_up.held is not None:
            times.append(clock.now)
        elif doubts.held and not clock.timed:
            times += [clock.stream_time(sent[1]) for speech in doubts.held if (sent := span(speech))]
        return clock.sent_time(max(times) + self.schedule.delay + self._lateness) if times else None

    @property
    def _lateness(self) -> float:
        return self.transcript.clock.lateness if self.schedule.adapts else 0.0

    @property
    def _recent_units(self) -> list[Unit]:
        """As many as there would be if each event had been settled by itself."""
        assembler = self.transcript.assembler
        units = assembler.units[max(0, self.transcript.next_gap - HISTORY_UNITS) :]
        return units if assembler.growing is None else [*units, assembler.growing]

    @staticmethod
    def _each(step: Callable[[Said], None], speeches: list[Said]) -> None:
        for speech in speeches:
            step(speech)

    def _hear(self, speech: Said) -> None:
        """Take in final speech that is no resend."""
        transcript = self.transcript
        if speech.id is not None and self._corrects(speech):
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
        if marks.speaker is None and not has_marks(speech.text):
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
            if piece.end <= clock.spoken + 0.3 and heard_words(piece, self._recent_units) * 2 > len(words):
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
            self._speak(speech, piece)

    def _resolve(self, following: float | None) -> None:
        """Let the doubted speech go, if it is now clear what it is."""
        transcript = self.transcript
        clock, doubts = transcript.clock, transcript.doubts
        verdict = doubts.verdict(clock, self._recent_units, following) if doubts.held else None
        if verdict is None:
            return
        held = doubts.take()
        if verdict in (Verdict.LATE, Verdict.RESENT):
            doubts.resending = verdict is Verdict.RESENT
            self._insert(held, doubts.resending)
            return
        first = next(filter(None, map(span, held)))[0]
        if verdict is Verdict.STRAY:
            held = _brought_back(held, clock, following or 0.0)
            transcript.resends.latest_start = clock.sent_time(following or 0.0)
        elif verdict is Verdict.RESET:
            clock.restart(first)
            transcript.resends.latest_start = max(speech.start or 0.0 for speech in held)
            transcript.resends.records.clear()
        elif verdict is Verdict.MILLISECONDS:
            clock.units_a_second = 1000.0
            self.outputs.append(
                (self.turn, Notice(transcript.stream, transcript.session, "times", MILLISECONDS))
            )
        # The first is now beyond doubt. Of a mixed run, the others may not be.
        self._speak(held[0], believable(clock.locate(held[0], split_words(held[0].text))))
        self._each(self._place, held[1:])
        if following is not None:
            self._resolve(following)

    def _speak(self, speech: Said, piece: Piece) -> None:
        transcript = self.transcript
        clock, assembler = transcript.clock, transcript.assembler
        after_heading = piece.timed and not clock.timed and 0 < assembler.offset <= HEADING_WORDS
        if clock.guessed and speech.start is not None:
            self._meet_stamp(piece.start)
        clock.advance(speech, piece)
        if self.lines or speech.id is not None:
            self._note(speech, piece, assembler.offset)
        assembler.add(piece, self.schedule.unit_seconds)
        if after_heading:
            # A title above timed speech takes no time, so it cannot be a chapter.
            for unit in self._recent_units:
                unit.looped |= unit.began <= piece.start
        self._fall_due(piece.end)

    def _note(
        self, speech: Said, piece: Piece, offset: int, replaces: int = 0, words: int | None = None
    ) -> None:
        transcript = self.transcript
        if speech.id is not None:
            transcript.resends.record(speech, piece.words, offset)
        if self.lines:
            start = None if speech.start is None and speech.end is None else round(piece.start, 3)
            end = None if speech.end is None else round(piece.end, 3)
            speaker = None if str(piece.speaker).startswith(UNNAMED) else piece.speaker
            text, words = close_up(" ".join(piece.words)), len(piece.words) if words is None else words
            line = Line(
                transcript.stream, transcript.session, offset, start, end, speaker, text, words, replaces
            )
            self.outputs.append((self.turn, line))

    def _meet_stamp(self, stamp: float) -> None:
        """Fit the estimated times of undecided speech to the stamp that follows it."""
        transcript = self.transcript
        clock, assembler = transcript.clock, transcript.assembler
        last = assembler.growing or (assembler.units[-1] if assembler.units else None)
        if last is None or (clock.timed and last.time <= stamp and clock.unstamped <= RATE_WORDS):
            return
        self.settle()
        decided = assembler.units[transcript.next_gap - 1].time if transcript.next_gap else 0.0
        units = [unit for unit in [*assembler.units[transcript.next_gap :], assembler.growing] if unit]
        origin = max(decided, clock.latest_start)
        if not clock.timed and not transcript.next_gap:
            revise.retime(units, (0.0, clock.spoken), (max(0.0, stamp - clock.spoken), stamp))
        elif origin < stamp < origin + MOST_STRETCH * (clock.spoken - origin):
            revise.retime(units, (origin, clock.spoken), (origin, stamp))

    def _insert(self, held: list[Said], resent: bool) -> None:
        transcript, pieces, sources = self.transcript, [], {}
        self.settle()
        for speech in held:
            piece = believable(transcript.clock.locate(speech, split_words(speech.text)))
            if record := transcript.resends.corrected_by(speech):
                self._correct(speech, record)
            elif not resent or heard_words(piece, self._recent_units) * 2 <= len(piece.words):
                transcript.clock.note_late(piece)
                pieces.append(piece)
                sources[id(piece)] = speech
        for run in revise.runs(pieces):
            edit = revise.insert(transcript.assembler, transcript.next_gap, run, self.schedule.unit_seconds)
            offset = edit.offset
            self._edited(edit, offset, sum(len(piece.words) for piece in run))
            for piece in run:
                self._note(sources[id(piece)], piece, offset)
                offset += len(piece.words)
            transcript.clock.spoken = max(transcript.clock.spoken, run[-1].end)

    def _corrects(self, speech: Said) -> bool:
        """Apply speech as a correction, if it surely is one."""
        transcript, times = self.transcript, span(speech)
        waiting = transcript.roll_up.held
        if waiting is not None and str(waiting.id) == str(speech.id):
            self._each(self._read, transcript.roll_up.release())
        for place, held in enumerate(transcript.doubts.held):
            if str(held.id) == str(speech.id) and times and (own := span(held)) and overlapping(own, times):
                text = without_marks(speech.text)
                transcript.doubts.held[place] = replace(speech, text=text) if text.strip() else held
                return True
        now = inf if transcript.doubts.direction < 0 else transcript.clock.sent_time(transcript.clock.spoken)
        record = transcript.resends.corrected_by(speech, now)
        if record is not None:
            self._correct(speech, record)
        return record is not None

    def _correct(self, speech: Said, record: Record) -> None:
        transcript = self.transcript
        assembler, clock = transcript.assembler, transcript.clock
        self.settle()
        piece = clock.locate(speech, split_words(without_marks(speech.text)))
        if piece.speaker is None:
            piece.speaker = record.speaker
        if record.sent is not None:
            piece.end = min(piece.end, clock.stream_time(record.sent[1]) + len(piece.words))
            piece.start = min(clock.stream_time(record.sent[0]), piece.end)
        if record.offset + record.words == assembler.offset:
            transcript.roll_up.shown = ""
            clock.spoken = max(clock.spoken, piece.end) if record.sent is not None else clock.spoken
        if record.offset < revise.offset_at(assembler, transcript.next_gap) or record.sent is None:
            # Offsets up to here have been given out.
            self._note(speech, piece, record.offset, record.words, record.words)
            transcript.resends.records[str(speech.id)].words = record.words
            return
        unit_seconds = self.schedule.unit_seconds
        edit = revise.correct(
            assembler, transcript.next_gap, record.offset, record.words, piece, unit_seconds
        )
        self._edited(edit, record.offset + record.words, len(piece.words) - record.words)
        self._note(speech, piece, record.offset, record.words)

    def _edited(self, edit: revise.Edit, moved_from: int, moved_by: int) -> None:
        transcript = self.transcript
        transcript.resends.shift(moved_from, moved_by)
        if edit.place is not None:
            if edit.place < transcript.next_peek:
                transcript.next_peek = max(edit.place, transcript.next_peek + edit.added_units)
            self.revised(edit.place)

    def _tick(self, sent: float) -> None:
        clock, doubts = self.transcript.clock, self.transcript.doubts
        if doubts.direction > 0 and sent >= max(speech.start or speech.end or 0.0 for speech in doubts.held):
            self._resolve(inf)
        time = clock.stream_time(sent)
        if doubts.direction < 0 and time >= clock.latest_start:
            self._resolve(time)
            time = min(time, clock.stream_time(sent))
        if clock.tick(time):
            self._fall_due(time)

    def _break(self, title: str | None) -> None:
        transcript = self.transcript
        first = self._flush()
        for gap, due in zip(range(transcript.next_gap - 1, first - 1, -1), reversed(self.due), strict=False):
            due.ruled_out |= transcript.assembler.units[gap].time > transcript.clock.spoken - SCRAP_SECONDS
        self.settle()
        transcript.assembler.break_pending = transcript.assembler.offset > 0
        self.broke(title)

    def _flush(self) -> int:
        """Make every gap due. Returns the place of the first that was not."""
        self._resolve(inf)
        self.transcript.assembler.close_unit()
        waiting = len(self.transcript.assembler.units) - self.transcript.next_gap
        self._fall_due(inf, ending=True)
        return self.transcript.next_gap - waiting

    def _fall_due(self, reached: float, ending: bool = False) -> None:
        # Only the time of this event counts, not the clock: a tick that ran ahead of a slow recogniser
        # must not rob the speech that follows of its lookahead.
        transcript, schedule, due = self.transcript, self.schedule, self.due
        assembler, clock = transcript.assembler, transcript.clock
        units, delay = assembler.units, schedule.delay
        passed = reached - delay - (clock.lateness if schedule.adapts else 0.0) if delay < inf else -inf
        if assembler.growing is not None and passed > assembler.growing.time:
            assembler.close_unit()
        full = schedule.lookahead + (SPARE_UNITS if schedule.unhurried or clock.lateness else 0)
        while (gap := transcript.next_gap) < len(units) and (
            passed > units[gap].time or len(units) - gap >= full or ending
        ):
            # Deadlines never go back, so each horizon starts from the one before.
            horizon = schedule.horizon(units, gap, delay, due[-1].horizon if due else 0)
            due.append(Due(horizon, clock.now, assembler.offset, self.turn, units[gap].looped))
            transcript.next_gap += 1
            if self.hints and transcript.next_peek == gap:
                self._peek(ruled_out=True)
            if len(due) >= GAPS_PER_PART and schedule.lookahead < GAPS_PER_PART:
                self.settle()
        while self.hints and (gap := transcript.next_peek) < len(units):
            if reached <= units[gap].time + HINT_SECONDS:
                break
            self._peek(units[gap].looped or units[gap].until > units[gap].time + HINT_SECONDS)

    def _peek(self, ruled_out: bool) -> None:
        transcript = self.transcript
        assembler = transcript.assembler
        horizon = self.schedule.horizon(assembler.units, transcript.next_peek, HINT_SECONDS, 0)
        self.peeks.append(Due(horizon, transcript.clock.now, assembler.offset, self.turn, ruled_out))
        transcript.next_peek += 1


def _brought_back(strays: list[Said], clock: Clock, following: float) -> list[Said]:
    """Speech with stray times, spread over the room between the latest speech and what followed."""
    first, last = clock.sent_time(clock.spoken), clock.sent_time(max(following, clock.spoken))
    times = [span(speech) or (0.0, 0.0) for speech in strays]
    lengths = [min(end - start, last - first) for start, end in times]
    scale = min(1.0, (last - first) / max(sum(lengths), 1e-9))
    spare = last - first - scale * sum(lengths)
    start = times[0][0] if times[0][0] <= last else first + spare / 2
    placed = []
    for speech, length in zip(strays, lengths, strict=True):
        placed.append(replace(speech, start=start, end=max(start, min(last, start + length * scale))))
        start += length * scale
    return placed
