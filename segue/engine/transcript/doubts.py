"""Speech whose times are far from the clock. It is held until what follows shows what happened."""

from collections.abc import Sequence
from enum import Enum, auto

from msgspec import Struct, field
from msgspec.structs import replace

from segue.engine.transcript.clock import MOST_LATENESS, Clock
from segue.engine.transcript.spans import Said, bare, span
from segue.engine.transcript.units import Piece, Unit
from segue.schemas import Word
from segue.schemas.words import WORDS_PER_SECOND, split_words

# Overlapping speakers step back by less than this; a reconnect steps back by more, or to the very start.
RESET_STEP = 20.0
NEAR_ZERO = 5.0
RECONNECT_WITHIN = 60.0
WORD_STEP = 2.0
FIRST_JUMP, OPENING_JUMP, JUMP = 30.0, 120.0, 900.0
OPENING_WORDS = 30
FEWEST_WORDS = 6
ENOUGH_WORDS, ENOUGH_EVENTS = 24, 3
# With no speech of that time left to compare, only a longer run tells a reset from a few stragglers.
MOST_WORDS, MOST_EVENTS = 120, 200
MILLISECONDS_A_WORD = (60.0, 5000.0)


class Verdict(Enum):
    LATE = auto()
    RESENT = auto()
    RESET = auto()
    STRAY = auto()
    JUMPED = auto()
    MILLISECONDS = auto()


def direction(speech: Said, piece: Piece, clock: Clock, offset: int, speaker: object) -> int:
    """-1 for speech that is too far back to follow the latest, 1 for speech that is too far ahead, else 0."""
    back = clock.latest_start - piece.start
    if (back <= 0 and piece.end < clock.spoken + FIRST_JUMP) or (speech.start is None and speech.end is None):
        return 0
    if back > 0.01:
        # The words of two speakers who overlap come in runs, each of which steps back.
        in_run = piece.speaker != speaker or piece.start > clock.previous_start - WORD_STEP
        relaxed = piece.fragment and in_run and not clock.lateness
        if back > (RESET_STEP if relaxed else WORD_STEP if piece.fragment else 0.0):
            return -1
    jump = FIRST_JUMP if not clock.timed else OPENING_JUMP if offset < OPENING_WORDS else JUMP
    return int(piece.start > clock.now + jump or piece.end - piece.start > jump + 3 * len(piece.words))


def believable(piece: Piece) -> Piece:
    """The piece, with an estimate in place of an end that no speech could take so long to reach."""
    if piece.end - piece.start > JUMP + 3 * len(piece.words):
        piece.end = piece.start + len(piece.words) / WORDS_PER_SECOND
    return piece


class Doubts(Struct, gc=False):
    held: list[Said] = field(default_factory=list)
    direction: int = 0
    words: int = 0
    resending: bool = False
    """The latest doubts were a resend, which may go on up to the latest speech."""

    def add(self, speech: Said, words: int, direction: int) -> None:
        self.held.append(speech)
        self.words += words
        self.direction = direction or self.direction

    def surround(self, speech: Said) -> bool:
        """Whether a word goes on from a run of doubted ones. After a reset, it may equal an old one."""
        if self.direction >= 0 or len(self.held) < ENOUGH_EVENTS or type(speech) is not Word:
            return False
        before = self.held[-1].start
        return before is not None and speech.start is not None and 0 < speech.start - before < WORD_STEP

    def take(self) -> list[Said]:
        held, self.held, self.direction, self.words = self.held, [], 0, 0
        return held

    def verdict(self, clock: Clock, units: Sequence[Unit], following: float | None) -> Verdict | None:
        """What the held speech is, or None to wait for more.

        `following` is the time of speech that is back on the clock: infinite if no more will come.
        """
        enough = (self.words >= ENOUGH_WORDS and len(self.held) >= ENOUGH_EVENTS) or self._full
        if self.direction > 0:
            if following is not None and following < float("inf"):
                return Verdict.STRAY if self._beyond(clock, following) else Verdict.JUMPED
            sure = enough or following is not None or (len(self.held) > 1 and self.words >= 2 * ENOUGH_WORDS)
            return (
                None if not sure else Verdict.MILLISECONDS if self._too_slow(clock, units) else Verdict.JUMPED
            )
        if following is None and not enough:
            return None
        pieces = [clock.locate(speech, split_words(speech.text)) for speech in self.held if span(speech)]
        if sum(heard_words(piece, units) for piece in pieces) >= 0.8 * self.words > 2:
            return Verdict.RESENT
        return self._late_or_reset(pieces, clock, units, following)

    @property
    def _full(self) -> bool:
        return (self.words >= MOST_WORDS and len(self.held) >= ENOUGH_EVENTS) or len(self.held) >= MOST_EVENTS

    def _late_or_reset(
        self, pieces: list[Piece], clock: Clock, units: Sequence[Unit], following: float | None
    ) -> Verdict | None:
        first, last = pieces[0], pieces[-1]
        sent = first.start - clock.shift
        if following is not None and last.end + NEAR_ZERO < following < float("inf"):
            return Verdict.LATE
        if clock.latest_start - first.end < RESET_STEP and (sent > NEAR_ZERO or self.words < FEWEST_WORDS):
            return Verdict.LATE
        if not units or (units[0].offset and first.start < units[0].time):
            if clock.latest_start - first.start < clock.lateness:
                return Verdict.LATE
            if self._full or (
                sent < RECONNECT_WITHIN and (following is not None or self.words >= 2 * ENOUGH_WORDS)
            ):
                return Verdict.RESET
            return None if following is None else Verdict.LATE
        # Late speech falls where nobody was heard. After a reset, it falls on top of other speech.
        spoken = sum(piece.end - piece.start for piece in pieces) + 1e-6
        clash = sum(_clash(piece, units) for piece in pieces) / spoken
        latest = {unit.speaker: unit.began for unit in units}
        if any(latest.get(piece.speaker, 0.0) > piece.start + WORD_STEP for piece in pieces):
            # A speaker's own times went back. A few finals do that; a long run of them is a new clock.
            sure = following == float("inf") or self.words >= ENOUGH_WORDS or (following and sent < NEAR_ZERO)
            if self._full or (clash > 0.6 and sure):
                return Verdict.RESET
            if following is None:
                return None
            return Verdict.RESET if sent < NEAR_ZERO and self.words >= 2 * ENOUGH_WORDS else Verdict.LATE
        unbroken = spoken > 0.7 * (last.end - first.start) and not clock.lateness
        return Verdict.RESET if clash > 0.8 and unbroken and sent < RECONNECT_WITHIN else Verdict.LATE

    def _beyond(self, clock: Clock, following: float) -> bool:
        """Whether it is further from the speech that followed than late speech could be."""
        ends = [times[1] for speech in self.held if (times := span(speech))]
        return clock.stream_time(max(ends)) > following + MOST_LATENESS

    def _too_slow(self, clock: Clock, units: Sequence[Unit]) -> bool:
        """Whether the words would come at a human rate if the times were milliseconds."""
        times = [times for speech in self.held if (times := span(speech))]
        ended = [
            speech.end - speech.start
            for speech in self.held
            if speech.start is not None and speech.end is not None
        ]
        if (
            clock.units_a_second != 1
            or (units and units[-1].offset > OPENING_WORDS)
            or not (ended or times[1:])
        ):
            return False
        taken = sum(ended) if len(ended) == len(self.held) else times[-1][1] - times[0][0]
        return MILLISECONDS_A_WORD[0] < taken / self.words < MILLISECONDS_A_WORD[1]


def heard_words(piece: Piece, units: Sequence[Unit]) -> int:
    """How many of its words the same speaker was already heard to say at about that time."""
    middle = (piece.start + piece.end) / 2
    own = [unit for unit in units if unit.speaker == piece.speaker]
    if not any(unit.began <= middle <= unit.end for unit in own):
        return 0
    near = (unit for unit in own if unit.began < piece.end + 0.5 and unit.end > piece.start - 0.5)
    heard = {bare(word) for unit in near for word in unit.text.split()}
    return sum(bare(word) in heard for word in piece.words)


def _clash(piece: Piece, units: Sequence[Unit]) -> float:
    shared = sum(max(0.0, min(unit.end, piece.end) - max(unit.began, piece.start)) for unit in units)
    return min(shared, piece.end - piece.start)


def brought_back(strays: list[Said], clock: Clock, following: float) -> list[Said]:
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
