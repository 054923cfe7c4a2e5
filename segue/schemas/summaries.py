"""What the writer reads, and what it writes."""

from typing import Literal

from msgspec import Struct


class Excerpt(Struct, tag="excerpt", frozen=True):
    """A bounded part of a segment's speech. It is for the writer alone: no subscriber's topic gets one."""

    id: str
    stream: str
    session: str
    index: int
    status: Literal["open", "closed"]
    text: str


class Summary(Struct, tag="summary", frozen=True):
    """An open one says what is being discussed. One closed one is final."""

    id: str
    stream: str
    session: str
    index: int
    status: Literal["open", "closed"]
    title: str
    summary: str
    tags: list[str]
    category: str | None
    writer: str
