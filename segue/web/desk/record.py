"""The stored types. A change to one of them needs a new `store.FORMAT_VERSION`, unless it has a default."""

from msgspec import Struct

from segue.schemas import Segment, Start, Summary
from segue.schemas.api import Choices, Source
from segue.schemas.outputs import Kind


class Record(Struct, kw_only=True, weakref=True, eq=False):
    """One session of a stream. Its events are in the store's log."""

    id: int
    """When it was made, in microseconds, so that no other database has the same."""
    name: str
    """Its id in the API. It is `stream`, until a later session takes that."""
    stream: str
    source: Source
    session: str | None = None
    speech_session: str | None = None
    """On Kafka, the name that this server gave the session, which the worker's may differ from."""
    start: Start | None = None
    open: bool = True
    aligned: bool = True
    words: int = 0
    first_time: float | None = None
    time: float | None = None
    heard_at: float = 0.0
    current: Segment | None = None
    title: str | None = None
    chapters: int = 0
    notices: list[str] = []
    speakers: dict[str, str] = {}
    media: str | None = None
    edits: int = 0
    revision: int = 0
    """It grows with each change to the chapters."""
    partial: str = ""
    progress: float | None = None
    sender_lost: bool = False
    deleted: bool = False


class Cut(Struct, frozen=True, kw_only=True):
    """The start of a chapter that a user placed or changed."""

    offset: int
    time: float | None
    speech_before: float | None
    """When the word before it ends."""
    found_at: int | None
    """Where the engine had this boundary, if it had."""
    title: str | None = None
    kind: Kind | None = None


class Description(Struct, frozen=True):
    """What was written about a stretch of speech that only edits made a chapter."""

    offset: int
    end_offset: int
    keywords: list[str]
    summary: Summary | None


class Run(Struct, frozen=True):
    """The chapters that the engine found, and their summaries."""

    choices: Choices
    segments: list[Segment]
    summaries: list[Summary]


class Step(Struct, kw_only=True):
    """An edit, as its effect."""

    type: str
    placed: list[Cut] = []
    removed: list[int] = []
    descriptions: list[Description] = []
    run: Run | None = None
