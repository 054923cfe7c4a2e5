"""Output events. Null fields are written, and times are null for untimed speech."""

from datetime import datetime
from typing import Any, Literal

from msgspec import Struct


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
    code: Literal["language"]
    message: str


OutputEvent = Boundary | Segment | Score | Notice
