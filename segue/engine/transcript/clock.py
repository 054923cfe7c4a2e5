"""A stream's clock: it runs on through untimed speech and through resets of the recogniser's clock."""

from msgspec import Struct

from segue.schemas.words import WORDS_PER_SECOND

# Overlapping speakers and late finals step back by less than this; a reconnect steps back by more.
RESET_STEP = 20.0


class Clock(Struct, array_like=True, gc=False):
    """Turns the times on events into stream time."""

    spoken: float = 0.0
    """The end of the latest speech."""
    ticked: float = 0.0
    latest_start: float = 0.0
    shift: float = 0.0
    """What resets have added to the recogniser's times."""
    before_reset: tuple[float, float] | None = None
    """The shift and the recogniser's time before a reset, until the next event confirms the reset."""
    timed: bool = False

    @property
    def now(self) -> float:
        return self.spoken if self.spoken > self.ticked else self.ticked

    def place(self, start: float | None, end: float | None, words: int) -> tuple[float, float]:
        """The span of some speech in stream time, with whatever it left out estimated."""
        if start is None:
            duration = words / WORDS_PER_SECOND
            if end is None:
                return self.spoken, self.spoken + duration
            start = max(end - duration, min(self.spoken - self.shift, end), 0.0)
        elif end is None:
            end = start + words / WORDS_PER_SECOND
        if self.before_reset is not None:
            shift, reached = self.before_reset
            self.before_reset = None
            if abs(start - reached) < abs(start + self.shift - self.latest_start):
                # The old clock runs on: that was one straggler, and no reset.
                self.shift = shift
                self.spoken = self.latest_start = reached + shift
        if end + self.shift < self.latest_start - RESET_STEP:
            self.before_reset = (self.shift, self.spoken - self.shift)
            self.shift = self.spoken - start
        self.timed = True
        start += self.shift
        if start > self.latest_start:
            self.latest_start = start
        return start, end + self.shift
