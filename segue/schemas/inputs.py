"""Input events."""

from datetime import datetime
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

Profile = Literal["auto", "news", "meeting", "podcast"]
Granularity = Literal["coarse", "normal", "fine"]

# Unix time in seconds fits; Unix time in milliseconds, the usual mistake, does not.
Seconds = Annotated[float, Meta(ge=0, le=1e10)]
Duration = Annotated[float, Meta(ge=1, le=1e10)]
Name = Annotated[str, Meta(max_length=256)]
Item = Annotated[str, Meta(max_length=500)]
Agenda = Annotated[list[Item], Meta(max_length=200)]
Glossary = Annotated[list[Name], Meta(max_length=1000)]
Language = Annotated[str, Meta(pattern=r"^[A-Za-z]{2,3}([-_][A-Za-z0-9]{1,8}){0,3}$")]


class Event(Struct, kw_only=True, omit_defaults=True, gc=False, tag_field="type"):
    """What all input events share. Readers fill an empty `stream` from the Kafka key or the file's name."""

    stream: Name = ""
    id: Name | int | None = None


class Speech(Event):
    """Recognised text. A partial (`final` is false) replaces its speaker's previous partial."""

    text: str
    start: Seconds | None = None
    end: Seconds | None = None
    speaker: Name | int | None = None
    final: bool = True

    def __post_init__(self) -> None:
        if self.end is not None and self.start is not None and self.end < self.start:
            raise ValueError("`end` is before `start`")


class Utterance(Speech, tag="utterance"):
    """A phrase, a sentence or a whole turn."""


class Word(Speech, tag="word"):
    """A word, or a fragment that the next event continues."""


class Start(Event, tag="start", kw_only=True):
    """Opens a stream. Each option that it sets overrides the engine's, for this stream."""

    session: Name | None = None
    started_at: Annotated[datetime, Meta(tz=True)] | None = None
    metadata: dict[str, Any] | None = None
    profile: Profile | None = None
    language: Language | None = None
    granularity: Granularity | None = None
    delay: Duration | None = None
    offline: bool | None = None
    shortest: Seconds | None = None
    longest: Duration | None = None
    pace: Duration | None = None
    agenda: Agenda | None = None
    glossary: Glossary | None = None

    def __post_init__(self) -> None:
        if self.shortest is not None and self.longest is not None and self.longest < self.shortest:
            raise ValueError("`longest` is less than `shortest`")


class Break(Event, tag="break"):
    """Closes the open segment at its last word. The next speech opens another, which `title` names."""

    title: Item | None = None


class Speaker(Event, tag="speaker"):
    """Names a speaker, in all of the stream's transcript."""

    speaker: Name | int
    name: Name


class Tick(Event, tag="tick"):
    """Moves the stream's clock through silence."""

    time: Seconds


class End(Event, tag="end"):
    """Ends a stream: pending decisions fall and the last segment closes."""


InputEvent = Utterance | Word | Start | Break | Speaker | Tick | End
