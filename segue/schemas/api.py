"""What the web server takes and answers with, besides the events."""

from datetime import datetime
from typing import Annotated, Literal

from msgspec import Meta, Struct, field

from segue.schemas.inputs import Agenda, Duration, Granularity, Item, Language, Profile
from segue.schemas.outputs import Kind, Segment

Source = Literal["socket", "kafka", "upload", "microphone", "demo"]
Offset = Annotated[int, Meta(ge=0, le=1 << 53)]
TRAINING = "training"
"""The format of a download that `segue train` reads."""
USUAL_TYPES = ("boundary", "segment", "notice")
EXTRA_TYPES = {
    "summaries": "summary",
    "hints": "hint",
    "lines": "line",
    "speakers": "speaker",
    "scores": "score",
}
"""What a WebSocket or a viewer may ask for in `with`, and the type of each."""


class Problem(Struct, tag="error"):
    """A request or a message was refused. A WebSocket stays open, and its streams go on."""

    message: str


class Chapter(Segment, tag="chapter", frozen=True):
    """A segment under its best title: a user's, or else the writer's, or else the engine's."""

    summary: str | None = None
    tags: list[str] = field(default_factory=list)
    category: str | None = None
    edited: bool = False


class Choices(Struct, kw_only=True, forbid_unknown_fields=True):
    """The options that a stream can be chaptered again with. Null is the server's own."""

    profile: Profile | None = None
    granularity: Granularity | None = None
    pace: Duration | None = None
    language: Language | None = None
    agenda: Agenda | None = None


class Rename(Struct, tag="rename"):
    """Gives the chapter that starts at `offset` a title."""

    offset: Offset
    title: Item


class SetKind(Struct, tag="kind"):
    """Gives the chapter that starts at `offset` a kind."""

    offset: Offset
    kind: Kind


class Add(Struct, tag="add"):
    """Starts a chapter at the word at `offset`."""

    offset: Offset


class Move(Struct, tag="move"):
    """Moves the start of the chapter at `offset`, between those of its neighbours."""

    offset: Offset
    to: Offset


class Remove(Struct, tag="remove"):
    """Joins the chapter that starts at `offset` to the one before."""

    offset: Offset


class Rechapter(Choices, tag="rechapter"):
    """Finds an ended stream's chapters again. The other edits stay."""


Edit = Rename | SetKind | Add | Move | Remove | Rechapter


class StreamSummary(Struct):
    """A stream, and the segment that it is in."""

    stream: str
    open: bool
    time: float | None
    """The end of the latest speech."""
    words: int
    chapters: int
    current: Segment | None
    title: str | None
    """What is being discussed."""
    source: Source
    created: datetime
    progress: float | None
    """The share of an upload that is done, while it is being chaptered."""


class StreamState(StreamSummary):
    """All but the chapters and the speech of a stream."""

    epoch: int
    """It changes when the stream's id is used anew."""
    aligned: bool
    """Whether the lines' offsets match the segments'. They do not if the server missed the stream's start."""
    origin: float
    """The time that chapter files count from."""
    silent_for: int | None
    """Seconds since an open stream's last event."""
    sender_lost: bool
    choices: Choices
    notices: list[str]
    speakers: dict[str, str]
    """The names that `speaker` events gave, by label."""
    media: str | None
    """Where the recording is, from the server's root."""
    unwritten: int
    """How many summaries are still to be written."""
    undo: str | None
    """The type of the latest edit."""


class StreamDetail(StreamState):
    """A stream, with its chapters so far. The last one is open while the stream is."""

    segments: list[Segment]
    recap: list[Chapter]


class Said(Struct, gc=False):
    """A piece of final speech."""

    offset: int
    time: float | None
    speaker: str | int | None
    text: str


class Point(Struct, gc=False):
    """A gap's score."""

    offset: int
    time: float | None
    score: float


class Progress(Struct):
    """A stream's speech and scores from some offset on."""

    epoch: int
    """It changes when the stream's id is used anew, and earlier answers no longer apply."""
    aligned: bool
    lines: list[Said]
    partial: str
    scores: list[Point]
