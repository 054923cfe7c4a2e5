"""All that the transcript's stages remember of a stream."""

from msgspec import Struct, field

from segue.engine.transcript.assemble import Assembler
from segue.engine.transcript.captions import Marks, RollUp
from segue.engine.transcript.clock import Clock
from segue.engine.transcript.doubts import Doubts
from segue.engine.transcript.partials import Partials
from segue.engine.transcript.resends import Resends
from segue.engine.transcript.units import HISTORY_UNITS, Unit


class Transcript(Struct, gc=False):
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

    @property
    def recent_units(self) -> list[Unit]:
        """As many as there would be if each event had been settled by itself."""
        assembler = self.assembler
        units = assembler.units[max(0, self.next_gap - HISTORY_UNITS) :]
        return units if assembler.growing is None else [*units, assembler.growing]
