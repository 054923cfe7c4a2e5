"""When each gap falls due, and how far it may look."""

from collections.abc import Callable
from math import inf

from msgspec import Struct

from segue.engine.options import DEFAULT_DELAYS, Options
from segue.engine.transcript.spans import span
from segue.engine.transcript.state import Transcript
from segue.engine.transcript.units import HISTORY_UNITS, Unit

HINT_SECONDS = 8.0
# A gap whose lookahead is full need not wait. Where late speech may still come, it waits for so many units.
SPARE_UNITS = 200
# So many due gaps are rated at once, which bounds the memory that one very long event takes.
GAPS_PER_PART = 4096


class Due(Struct, gc=False):
    """A gap's decision, as of the event that forced it."""

    horizon: int
    decided_at: float
    decided_offset: int
    turn: int
    """The forcing event's place in the call, which orders the outputs."""
    ruled_out: bool
    """It starts no topic, whatever its rating."""


class Schedule:
    """Lists gaps in `due`, and those to rate early for hints in `peeks`. `settle` must use both up."""

    __slots__ = (
        "_one_by_one",
        "_settle",
        "adapts",
        "delay",
        "due",
        "hints",
        "lookahead",
        "peeks",
        "transcript",
        "turn",
        "unhurried",
    )

    def __init__(
        self,
        transcript: Transcript,
        options: Options,
        lookahead: int,
        hints: bool,
        settle: Callable[[], None],
    ) -> None:
        self.transcript = transcript
        self.delay = options.delay_limit
        self.lookahead = lookahead
        self.hints = hints and self.delay > HINT_SECONDS
        self.adapts = options.delay is None
        """A delay that the user gave is a promise. The default one grows by the feed's habitual lateness."""
        self.unhurried = self.delay > max(DEFAULT_DELAYS.values())
        self.due: list[Due] = []
        self.peeks: list[Due] = []
        self.turn = 0
        self._settle = settle
        # m3seg measures a gap against those rated before it, so a peek must always find the same ones rated.
        self._one_by_one = options.method == "m3seg"
        transcript.next_peek = max(transcript.next_peek, transcript.next_gap)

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
        return clock.sent_time(max(times) + self.delay + self._lateness) if times else None

    @property
    def _lateness(self) -> float:
        return self.transcript.clock.lateness if self.adapts else 0.0

    def fall_due(self, reached: float, ending: bool = False) -> None:
        # Only the time of this event counts, not the clock: a tick that ran ahead of a slow recogniser
        # must not rob the speech that follows of its lookahead.
        transcript, due = self.transcript, self.due
        assembler, clock = transcript.assembler, transcript.clock
        units, delay = assembler.units, self.delay
        passed = reached - delay if delay < inf else -inf
        if clock.lateness:
            passed -= self._lateness
        if assembler.growing is not None and passed > assembler.growing.time:
            assembler.close_unit()
        full = self.lookahead + (SPARE_UNITS if self.unhurried or clock.lateness else 0)
        while (gap := transcript.next_gap) < len(units) and (
            passed > units[gap].time or len(units) - gap >= full or ending
        ):
            # Deadlines never go back, so each horizon starts from the one before.
            horizon = self._horizon(units, gap, delay, due[-1].horizon if due else 0)
            due.append(Due(horizon, clock.now, assembler.offset, self.turn, units[gap].looped))
            transcript.next_gap += 1
            if self.hints and transcript.next_peek == gap:
                self._peek(ruled_out=True)
            if len(due) >= GAPS_PER_PART and self.lookahead < GAPS_PER_PART:
                self._settle()
        if self.hints:
            while (gap := transcript.next_peek) < len(units) and reached > units[gap].time + HINT_SECONDS:
                self._peek(units[gap].looped or units[gap].until > units[gap].time + HINT_SECONDS)
            if self._one_by_one:
                self._settle()

    def _peek(self, ruled_out: bool) -> None:
        transcript = self.transcript
        assembler = transcript.assembler
        horizon = self._horizon(assembler.units, transcript.next_peek, HINT_SECONDS, 0)
        self.peeks.append(Due(horizon, transcript.clock.now, assembler.offset, self.turn, ruled_out))
        transcript.next_peek += 1

    def _horizon(self, units: list[Unit], gap: int, seconds: float, at_least: int) -> int:
        """The first unit with a word over `seconds` past a gap."""
        horizon, end = max(gap + 1, at_least), min(len(units), gap + self.lookahead)
        deadline = units[gap].time + seconds
        while horizon < end and units[horizon].until <= deadline:
            horizon += 1
        return horizon
