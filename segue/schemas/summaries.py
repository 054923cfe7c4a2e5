"""What the writer reads, and what it writes."""

from typing import Literal

from msgspec import Struct

CUT = "…"


class Excerpt(Struct, tag="excerpt", frozen=True):
    """A bounded part of a segment's speech. It is for the writer alone: no subscriber's topic gets one."""

    id: str
    stream: str
    session: str
    index: int
    status: Literal["open", "closed"]
    text: str
    """A sentence a line. An empty line stands for speech that was left out, and `CUT` marks a part of one."""
    language: str = ""
    """Empty if it is unknown."""
    profile: str = "auto"
    kind: str = "topic"
    title: str = ""
    """The engine's own."""
    title_given: bool = False
    """Whether the title is a `break`'s or an agenda item's, which the writer must keep."""
    keywords: list[str] = []
    glossary: list[str] = []
    """The stream's terms that the text has."""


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
    """`embedded` or `llm`."""
