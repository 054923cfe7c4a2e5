"""Output events. Null fields are written, and times are null for untimed speech."""

from datetime import datetime
from typing import Any, Literal

from msgspec import Struct

from segue.schemas.lines import Line
from segue.schemas.summaries import Excerpt, Summary

Kind = Literal["topic", "opening", "preview", "advert", "aside", "closing"]


class Boundary(Struct, tag="boundary", frozen=True):
    """The topic changed, and segment `index` starts here. A boundary is never retracted."""

    id: str
    stream: str
    session: str
    index: int
    time: float | None
    offset: int
    decided_at: float | None
    decided_offset: int
    confidence: float
    reason: Literal["topic", "break", "longest"]
    title: str
    keywords: list[str]
    wall_time: datetime | None
    metadata: dict[str, Any] | None


class Section(Struct, frozen=True):
    """A sub-topic."""

    offset: int
    start: float | None
    title: str


class Segment(Struct, tag="segment", frozen=True):
    """A chapter, sent once when it opens and again, with a better title, when it closes."""

    id: str
    stream: str
    session: str
    index: int
    status: Literal["open", "closed"]
    last: bool
    start: float | None
    end: float | None
    offset: int
    end_offset: int | None
    title: str
    keywords: list[str]
    wall_start: datetime | None
    wall_end: datetime | None
    metadata: dict[str, Any] | None
    kind: Kind = "topic"
    speech_end: float | None = None
    """When its last word ends. Null while it is open."""
    returns_to: int | None = None
    agenda_item: int | None = None
    sections: list[Section] = []


class Hint(Struct, tag="hint", frozen=True):
    """An early guess at a boundary, which may not come true."""

    id: str
    stream: str
    session: str
    time: float | None
    offset: int
    confidence: float
    decided_at: float | None
    decided_offset: int


class Score(Struct, tag="score", frozen=True):
    """How likely the topic is to change about here. Sent for every gap, on request."""

    stream: str
    session: str
    time: float | None
    offset: int
    score: float


class Notice(Struct, tag="notice", frozen=True):
    """Something that the operator should know about a stream. It holds no transcript text."""

    stream: str
    session: str
    code: Literal["language", "times", "feed"]
    message: str


OutputEvent = Boundary | Segment | Hint | Summary | Excerpt | Line | Score | Notice
