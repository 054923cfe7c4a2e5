"""What an annotator is, and what it is given.

For each segment an annotator gets `open`, then `add` with the segment's units in order, then `close`.
The rule that each one keeps: its results and its fields are the same however those units are split over
calls to `add`, and its fields are bounded in size.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple, Self

import msgspec
from msgspec import Struct, field

from segue.engine.annotate.matcher import Matcher
from segue.engine.annotate.titles.model import TitleModel
from segue.engine.options import Options
from segue.engine.scorer import Scorer, Vectors
from segue.engine.transcript.units import Unit
from segue.schemas import BadSnapshot, OutputEvent, Start
from segue.schemas.outputs import Kind, Section


class Context(NamedTuple):
    """One stream, as it stands."""

    stream: str
    session: str
    start: Start | None
    options: Options
    titles: TitleModel
    scorer: Scorer[Any]
    names: Mapping[str, str]
    """The names that `speaker` events gave, by the speaker's label as text."""
    event_id: Callable[..., str]
    """The id of an output, from all that tells it from the stream's others."""
    matcher: Matcher | None
    """For a stream with an agenda."""


class Passage(NamedTuple):
    """Consecutive units, with a row for each in `vectors`."""

    units: Sequence[Unit]
    vectors: Vectors | None = None
    sections: Sequence[Sequence[Unit]] = ()
    """For each sub-topic that starts among them, the units that were in view from its start."""


class Draft(Struct, gc=False):
    """A segment on its way out. Each annotator fills in its part, and may read those of earlier ones."""

    index: int
    start: float | None
    offset: int
    profile: str
    """The kind of speech: the stream's profile, or with `auto` what the speech sounds like."""
    cue: str | None = None
    """The title that a `break` gave it."""
    end: float | None = None
    last: bool = False
    title: str = ""
    keywords: list[str] = field(default_factory=list)
    terms: dict[str, float] = field(default_factory=dict)
    """Its most telling words, each with its weight."""
    kind: Kind = "topic"
    returns_to: int | None = None
    agenda_item: int | None = None
    sections: list[Section] = field(default_factory=list)
    extras: list[OutputEvent] = field(default_factory=list)
    """Outputs that follow the segment."""


class Annotator(Struct, gc=False):
    """Its fields are what it remembers of one stream. A snapshot holds them under `slot`."""

    slot: ClassVar[str]
    version: ClassVar[int] = 1

    @classmethod
    def stored(cls, version: int, data: bytes) -> Self:
        """Read a slot. An annotator whose fields change raises its `version`, and reads the old ones here."""
        if version != cls.version:
            raise BadSnapshot(
                f"the snapshot's {cls.slot} are of version {version}: is it from a later Segue?"
            )
        return msgspec.json.decode(data, type=cls)

    def open(self, draft: Draft, ahead: Passage, context: Context) -> None:
        """Describe a new segment from the units in view. They come again through `add`, if they are its."""

    def add(self, passage: Passage, context: Context) -> Iterable[tuple[int, OutputEvent]]:
        """Take in the segment's next units. An output comes with the place of the unit that led to it."""
        return ()

    def close(self, draft: Draft, context: Context) -> None:
        """Describe the open segment from all that was added."""
