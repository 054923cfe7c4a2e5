"""A stream's clock. It runs on through untimed speech and resets, and one stray time does not move it."""

from msgspec import Struct

from segue.engine.transcript.spans import Said
from segue.engine.transcript.units import Piece
from segue.schemas import Word
from segue.schemas.words import WORDS_PER_SECOND

STRAY_TICK = 1800.0
SPEECH_RATES = (1.5, 4.5)
# Fewer words between two stamps say little about the rate.
RATE_WORDS = 60
# A feed is late by habit from so many late words, and each word in time takes back a tenth of one.
HABIT_WORDS = 60
LATE_SECONDS = 10.0
MOST_LATENESS = 300.0


class Clock(Struct, gc=False):
    """Turns the times on events into stream time."""

    spoken: float = 0.0
    """The end of the latest speech."""
    ticked: float = 0.0
    latest_start: float = 0.0
    previous_start: float = 0.0
    shift: float = 0.0
    """What resets have added to the recogniser's times."""
    units_a_second: float = 1.0
    timed: bool = False
    guessed: bool = False
    """`spoken` is an estimate."""
    rate: float = WORDS_PER_SECOND
    unstamped: int = 0
    """The words since `latest_start`, if no `end` has come with them."""
    stray_tick: float | None = None
    late_words: float = 0.0
    worst_lateness: float = 0.0
    lateness: float = 0.0
    """How late the feed's speech comes by habit."""

    @property
    def now(self) -> float:
        return self.spoken if self.spoken > self.ticked else self.ticked

    def stream_time(self, sent: float) -> float:
        return sent / self.units_a_second + self.shift

    def sent_time(self, time: float) -> float:
        return (time - self.shift) * self.units_a_second

    def locate(self, speech: Said, words: list[str]) -> Piece:
        """Speech in stream time, with whatever it left out estimated. The clock does not move."""
        start, end, pause = speech.start, speech.end, None
        if start is not None:
            start = start / self.units_a_second + self.shift
            end = start + len(words) / self.rate if end is None else end / self.units_a_second + self.shift
            pause = start - self.spoken if self.unstamped <= RATE_WORDS else None
        elif end is not None:
            end = self.stream_time(end)
            start = max(end - len(words) / self.rate, min(self.spoken, end), self.shift)
        else:
            start, end = self.spoken, self.spoken + len(words) / self.rate
        timed = self.timed or speech.start is not None or speech.end is not None
        return Piece(words, start, end, timed, pause, speech.speaker, type(speech) is Word)

    def advance(self, speech: Said, piece: Piece) -> None:
        """Move on to the end of speech that came in order."""
        if speech.start is not None or speech.end is not None:
            if self.unstamped > RATE_WORDS and self.timed and piece.start > self.latest_start:
                rate = self.unstamped / (piece.start - self.latest_start)
                self.rate = (self.rate + min(max(rate, SPEECH_RATES[0]), SPEECH_RATES[1])) / 2
            if self.guessed:
                self.spoken = min(self.spoken, piece.start)
            self.timed, self.unstamped, self.stray_tick = True, 0, None
            self.previous_start = piece.start
            if piece.start > self.latest_start:
                self.latest_start = piece.start
        self.guessed = speech.end is None
        if self.guessed:
            self.unstamped += len(piece.words)
        if piece.end > self.spoken:
            self.spoken = piece.end
        # Speech outranks a tick that ran ahead of it.
        self.ticked = 0.0
        if self.late_words:
            self.late_words = max(0.0, self.late_words - len(piece.words) / 10)
            if not self.late_words:
                self.lateness = self.worst_lateness = 0.0

    def note_late(self, piece: Piece) -> None:
        behind = self.spoken - piece.start
        if behind > LATE_SECONDS:
            self.late_words = min(self.late_words + len(piece.words), 3 * HABIT_WORDS)
            self.worst_lateness = max(self.worst_lateness, min(behind + LATE_SECONDS, MOST_LATENESS))
            if self.lateness or self.late_words >= HABIT_WORDS:
                self.lateness = self.worst_lateness

    def restart(self, sent: float) -> None:
        """The recogniser's clock has begun again, and `sent` follows the latest speech."""
        self.shift = self.spoken - sent / self.units_a_second
        self.late_words = self.lateness = self.worst_lateness = 0.0

    def tick(self, time: float) -> bool:
        """Move to `time`, unless it is so far ahead that a second tick must confirm it."""
        if time > self.now + STRAY_TICK and (self.stray_tick is None or time < self.stray_tick):
            self.stray_tick = time
            return False
        self.ticked, self.stray_tick = max(self.ticked, time), None
        return True
