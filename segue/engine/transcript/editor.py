"""Writes speech that counts into a stream's units and lines: at their end, or late, or as a correction."""

from collections.abc import Callable
from math import inf

from msgspec.structs import replace

from segue.engine.transcript import revise
from segue.engine.transcript.assemble import longest_unit_seconds
from segue.engine.transcript.captions import UNNAMED, without_marks
from segue.engine.transcript.clock import RATE_WORDS
from segue.engine.transcript.doubts import believable, heard_words
from segue.engine.transcript.resends import Record, overlapping
from segue.engine.transcript.schedule import Schedule
from segue.engine.transcript.spans import Said, span
from segue.engine.transcript.state import Transcript
from segue.engine.transcript.units import Piece
from segue.schemas import Line, Notice
from segue.schemas.words import close_up, split_words

# Estimates are stretched up to the next stamp, unless so much is left over that it must be silence.
MOST_STRETCH = 1.5
HEADING_WORDS = 40


class Editor:
    """It calls `settle` before any unit changes, and then `revised` with the place of the first that did."""

    __slots__ = ("_lines", "_revised", "_settle", "_unit_seconds", "outputs", "schedule", "transcript")

    def __init__(
        self, schedule: Schedule, lines: bool, settle: Callable[[], None], revised: Callable[[int], None]
    ) -> None:
        self.schedule = schedule
        self.transcript: Transcript = schedule.transcript
        self.outputs: list[tuple[int, Line | Notice]] = []
        self._lines = lines
        self._settle = settle
        self._revised = revised
        self._unit_seconds = longest_unit_seconds(schedule.delay)

    def append(self, speech: Said, piece: Piece) -> None:
        transcript = self.transcript
        clock, assembler = transcript.clock, transcript.assembler
        after_heading = piece.timed and not clock.timed and 0 < assembler.offset <= HEADING_WORDS
        if clock.guessed and speech.start is not None:
            self._meet_stamp(piece.start)
        clock.advance(speech, piece)
        if self._lines or speech.id is not None:
            self._note(speech, piece, assembler.offset)
        assembler.add(piece, self._unit_seconds)
        if after_heading:
            # A title above timed speech takes no time, so it cannot be a chapter.
            for unit in self.transcript.recent_units:
                unit.looped |= unit.began <= piece.start
        self.schedule.fall_due(piece.end)

    def insert(self, held: list[Said], resent: bool) -> None:
        transcript, pieces, sources = self.transcript, [], {}
        self._settle()
        for speech in held:
            piece = believable(transcript.clock.locate(speech, split_words(speech.text)))
            if record := transcript.resends.corrected_by(speech):
                self._correct(speech, record)
            elif not resent or heard_words(piece, self.transcript.recent_units) * 2 <= len(piece.words):
                transcript.clock.note_late(piece)
                pieces.append(piece)
                sources[id(piece)] = speech
        for run in revise.runs(pieces):
            edit = revise.insert(transcript.assembler, transcript.next_gap, run, self._unit_seconds)
            offset = edit.offset
            self._edited(edit, offset, sum(len(piece.words) for piece in run))
            for piece in run:
                self._note(sources[id(piece)], piece, offset)
                offset += len(piece.words)
            transcript.clock.spoken = max(transcript.clock.spoken, run[-1].end)

    def corrects(self, speech: Said) -> bool:
        """Apply speech as a correction, if it surely is one."""
        transcript, times = self.transcript, span(speech)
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
        self._settle()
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
        edit = revise.correct(
            assembler, transcript.next_gap, record.offset, record.words, piece, self._unit_seconds
        )
        self._edited(edit, record.offset + record.words, len(piece.words) - record.words)
        self._note(speech, piece, record.offset, record.words)

    def _meet_stamp(self, stamp: float) -> None:
        """Fit the estimated times of undecided speech to the stamp that follows it."""
        transcript = self.transcript
        clock, assembler = transcript.clock, transcript.assembler
        last = assembler.growing or (assembler.units[-1] if assembler.units else None)
        if last is None or (clock.timed and last.time <= stamp and clock.unstamped <= RATE_WORDS):
            return
        self._settle()
        decided = assembler.units[transcript.next_gap - 1].time if transcript.next_gap else 0.0
        units = [unit for unit in [*assembler.units[transcript.next_gap :], assembler.growing] if unit]
        origin = max(decided, clock.latest_start)
        if not clock.timed and not transcript.next_gap:
            revise.retime(units, (0.0, clock.spoken), (max(0.0, stamp - clock.spoken), stamp))
        elif origin < stamp < origin + MOST_STRETCH * (clock.spoken - origin):
            revise.retime(units, (origin, clock.spoken), (origin, stamp))

    def _note(
        self, speech: Said, piece: Piece, offset: int, replaces: int = 0, words: int | None = None
    ) -> None:
        transcript = self.transcript
        if speech.id is not None:
            transcript.resends.record(speech, piece.words, offset)
        if self._lines:
            start = None if speech.start is None and speech.end is None else round(piece.start, 3)
            end = None if speech.end is None else round(piece.end, 3)
            speaker = None if str(piece.speaker).startswith(UNNAMED) else piece.speaker
            text, words = close_up(" ".join(piece.words)), len(piece.words) if words is None else words
            line = Line(
                transcript.stream, transcript.session, offset, start, end, speaker, text, words, replaces
            )
            self.outputs.append((self.schedule.turn, line))

    def _edited(self, edit: revise.Edit, moved_from: int, moved_by: int) -> None:
        transcript = self.transcript
        transcript.resends.shift(moved_from, moved_by)
        if edit.place is not None:
            if edit.place < transcript.next_peek:
                transcript.next_peek = max(edit.place, transcript.next_peek + edit.added_units)
            self._revised(edit.place)
