"""The unit: a few words that are embedded together. A boundary can fall only in the gap before one."""

from msgspec import Struct

from segue.engine.transcript.voices import Voice

# Decided units are kept as text, from which a scorer's state can be built again.
HISTORY_UNITS = 48


class Unit(Struct, array_like=True, gc=False):
    """At most a sentence. Its times are estimates where the speech was untimed."""

    text: str
    """The words as they came, joined by single spaces."""
    words: int
    offset: int
    """How many words of the stream came before it."""
    time: float
    """When its first word starts. It never goes back from one unit to the next."""
    until: float
    """When its last word starts: a gap may look at the unit only if this is within the gap's delay."""
    timed: bool
    pause: float | None
    """Seconds of silence before it, or None if unknown."""
    turn: bool | None
    """Whether the speaker changed, or None if unknown."""
    opens: bool
    """Whether it opens an utterance or a sentence, and is not the rest of one."""
    voice: Voice | None = None
    late: bool = False
    """It began before the previous unit did, so a boundary here would go back in time."""
    forced: bool = False
    """A `break` came before it."""
    looped: bool = False
    """It starts no topic. Mostly, the recogniser went on to repeat it, as Whisper does in silence."""
    began: float = 0.0
    """When its first word really starts, which for a late unit is before `time`."""
    end: float = 0.0
    """When its last word ends."""
    speaker: str | int | None = None


class Piece(Struct, gc=False):
    """Speech that counts, on the stream's clock."""

    words: list[str]
    start: float
    end: float
    timed: bool
    pause: float | None
    """Seconds since the latest speech ended: negative in an overlap, and None if unknown."""
    speaker: str | int | None
    fragment: bool
    """It came as a `word` event."""
