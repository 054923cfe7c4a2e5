"""When each gap falls due, and how far it may look."""

from msgspec import Struct

from segue.engine.options import DEFAULT_DELAYS, Options
from segue.engine.transcript.assemble import longest_unit_seconds
from segue.engine.transcript.units import Unit

HINT_SECONDS = 8.0
# A gap whose lookahead is full need not wait. Where late speech may still come, it waits for so many units.
SPARE_UNITS = 200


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
    __slots__ = ("adapts", "delay", "lookahead", "unhurried", "unit_seconds")

    def __init__(self, options: Options, lookahead: int) -> None:
        self.delay = options.delay_limit
        self.lookahead = lookahead
        self.unit_seconds = longest_unit_seconds(self.delay)
        self.adapts = options.delay is None
        """A delay that the user gave is a promise. The default one grows by the feed's habitual lateness."""
        self.unhurried = self.delay > max(DEFAULT_DELAYS.values())

    def horizon(self, units: list[Unit], gap: int, seconds: float, at_least: int) -> int:
        """The first unit with a word over `seconds` past a gap."""
        horizon, end = max(gap + 1, at_least), min(len(units), gap + self.lookahead)
        deadline = units[gap].time + seconds
        while horizon < end and units[horizon].until <= deadline:
            horizon += 1
        return horizon
