"""A stream between calls, less its scorer's state and its annotators. This is what a snapshot holds."""

from msgspec import Struct, field

from segue.engine.decide import Course
from segue.engine.language import Language
from segue.engine.transcript.state import Transcript
from segue.schemas import Segment, Start


class OpenSegment(Struct, gc=False):
    index: int
    time: float
    timed: bool
    offset: int
    cue: str | None = None
    spoken: float = 0.0
    """The end of its latest decided word."""


class Memory(Struct):
    transcript: Transcript
    start: Start | None = None
    language: Language = field(default_factory=Language)
    model_language: str | None = None
    """The language that chose the model, if the stream declared none."""
    warned: bool = False
    dropped: int = 0
    """How many units have left the front of the buffer since the scorer's state began."""
    absorbed: int = 0
    """How many units of the buffer the scorer has been given."""
    profile: str = "meeting"
    course: Course = field(default_factory=Course)
    sub_course: Course = field(default_factory=Course)
    hint_course: Course = field(default_factory=Course)
    segment: OpenSegment | None = None
    before_break: Segment | None = None
    """The segment that a break closed, until speech opens the next."""
    cue: str | None = None
    """The title that a break gave the next segment."""
