"""One use of a stream id: all that is remembered of it, and when each of its gaps falls due."""

from typing import Any

from msgspec import Struct, field
from xxhash import xxh3_64_digest

from segue.engine.annotate.titles import Notes
from segue.engine.language import LanguageCheck
from segue.engine.options import Options
from segue.engine.scorer import HISTORY_UNITS, Scorer
from segue.engine.transcript.assemble import Assembler, longest_unit_seconds
from segue.engine.transcript.clock import RESET_STEP
from segue.schemas import Break, InputEvent, Speech, Start, Tick, Utterance, Word
from segue.schemas.words import split_words

RECENT_EVENTS = 512
MAX_PENDING_PARTIALS = 32
_DIGEST_BYTES = 8


class OpenSegment(Struct, array_like=True, gc=False):
    index: int
    time: float
    timed: bool
    offset: int


class Memory(Struct):
    """A stream between calls, less its scorer's state. This is what a snapshot holds."""

    stream: str
    session: str
    start: Start | None = None
    assembler: Assembler = field(default_factory=Assembler)
    dropped: int = 0
    """How many units have left the front of the buffer since the scorer's state began."""
    next_gap: int = 0
    """The buffer position of the first gap that is not yet due."""
    partials: list[Utterance | Word] = field(default_factory=list)
    recent_events: bytearray = field(default_factory=bytearray)
    segment: OpenSegment | None = None
    notes: Notes = field(default_factory=Notes)
    language: LanguageCheck = field(default_factory=LanguageCheck)


class Due(Struct, gc=False):
    """A gap's decision, as of the event that forced it."""

    horizon: int
    decided_at: float
    decided_offset: int
    turn: int
    """The forcing event's place in the call, which orders the outputs."""
    looped: bool


class Session:
    """Applies a stream's events, and lists the gaps that they make due."""

    __slots__ = (
        "absorbed",
        "delay",
        "due",
        "ended_turn",
        "lookahead",
        "memory",
        "options",
        "scorer",
        "state",
        "unit_span",
    )

    def __init__(
        self, memory: Memory, options: Options, scorer: Scorer[Any], state: Any, absorbed: int
    ) -> None:
        self.memory = memory
        self.options = options
        self.scorer = scorer
        self.lookahead = scorer.lookahead
        self.state = state
        self.absorbed = absorbed
        """How many units of the buffer the scorer has been given."""
        self.delay = options.delay_limit
        self.unit_span = longest_unit_seconds(self.delay)
        self.due: list[Due] = []
        self.ended_turn: int | None = None

    def apply(self, event: InputEvent, turn: int) -> None:
        """Apply speech, a break or a tick."""
        assembler = self.memory.assembler
        if isinstance(event, Speech):
            if not event.final:
                self._hold(event)
            elif not self._resent(event):
                if self.memory.partials:
                    self._drop_partials(event.speaker, None)
                self._speak(event, turn)
        elif isinstance(event, Tick):
            self._tick(event.time + assembler.clock.shift, turn)
        elif isinstance(event, Break) and not (event.id is not None and self._seen(f"break {event.id}")):
            assembler.close_unit()
            assembler.break_pending = assembler.offset > 0

    def end(self, turn: int) -> None:
        """Count the pending partials, and make every gap due."""
        for partial in self.memory.partials:
            self._speak(partial, turn)
        self.memory.assembler.close_unit()
        self._fall_due(float("inf"), turn, ending=True)
        self.ended_turn = turn

    def deadline(self) -> float | None:
        """The time past which every gap so far is due, or None if no gap waits."""
        assembler = self.memory.assembler
        times = [unit.time for unit in assembler.units[self.memory.next_gap :][-1:]]
        if assembler.growing is not None:
            times.append(assembler.growing.time)
        return max(times) + self.delay if times else None

    def trim(self) -> None:
        """Forget the decisions just made, and the units that no later one needs."""
        memory = self.memory
        surplus = memory.next_gap - HISTORY_UNITS
        if surplus > 0:
            del memory.assembler.units[:surplus]
            memory.dropped += surplus
            memory.next_gap -= surplus
        self.absorbed = len(memory.assembler.units)
        self.due.clear()

    def _speak(self, speech: Speech, turn: int) -> None:
        assembler = self.memory.assembler
        words = split_words(speech.text)
        if words:
            add = assembler.add_word if type(speech) is Word else assembler.add_utterance
            self._fall_due(add(speech, words, self.unit_span), turn)
        elif speech.end is not None:
            self._tick(speech.end + assembler.clock.shift, turn)

    def _tick(self, time: float, turn: int) -> None:
        clock = self.memory.assembler.clock
        clock.ticked = max(clock.ticked, time)
        self._fall_due(time, turn)

    def _fall_due(self, reached: float, turn: int, ending: bool = False) -> None:
        # Only the time of this event counts, not the clock: a tick that ran ahead of a slow recogniser
        # must not rob the speech that follows of its lookahead.
        memory, delay = self.memory, self.delay
        assembler = memory.assembler
        if assembler.growing is not None and reached > assembler.growing.time + delay:
            assembler.close_unit()
        units, gap, lookahead = assembler.units, memory.next_gap, self.lookahead
        count = len(units)
        while gap < count:
            deadline = units[gap].time + delay
            if reached <= deadline and count - gap < lookahead and not ending:
                break
            # Deadlines never go back, so each horizon starts from the one before.
            horizon = self.due[-1].horizon if self.due else 0
            if horizon <= gap:
                horizon = gap + 1
            while horizon < count and horizon - gap < lookahead and units[horizon].until <= deadline:
                horizon += 1
            self.due.append(Due(horizon, assembler.clock.now, assembler.offset, turn, units[gap].looped))
            gap = memory.next_gap = gap + 1

    def _hold(self, partial: Utterance | Word) -> None:
        self._drop_partials(partial.speaker)
        partials = self.memory.partials
        partials.append(partial)
        del partials[:-MAX_PENDING_PARTIALS]

    def _drop_partials(self, *speakers: str | int | None) -> None:
        self.memory.partials = [held for held in self.memory.partials if held.speaker not in speakers]

    def _resent(self, speech: Speech) -> bool:
        # Ids start again on a reconnect, so a repeat must match in its text and time too.
        if speech.id is not None:
            return self._seen(f"{speech.id} {speech.start} {speech.text}")
        start, end = speech.start, speech.end
        if start is None or end is None or start == end or type(speech) is Word:
            return False
        clock = self.memory.assembler.clock
        steps_back = 0 <= clock.latest_start - clock.shift - start <= RESET_STEP
        return self._seen(f"{speech.speaker} {speech.text}", int(start * 1e9 + end * 1e3), steps_back)

    def _seen(self, identity: str, seed: int = 0, possible: bool = True) -> bool:
        recent = self.memory.recent_events
        digest = xxh3_64_digest(identity.encode(), seed)
        if possible and digest in recent:
            return True
        recent += digest
        if len(recent) > RECENT_EVENTS * _DIGEST_BYTES:
            del recent[:_DIGEST_BYTES]
        return False
