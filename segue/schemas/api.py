"""What the web server answers with, besides the output events."""

from msgspec import Struct

from segue.schemas.outputs import Segment


class Problem(Struct, tag="error"):
    """A request or a message was refused. A WebSocket stays open, and its streams go on."""

    message: str


class StreamSummary(Struct):
    """A stream, and the segment that it is in."""

    stream: str
    open: bool
    time: float | None
    """The end of the latest speech."""
    words: int
    chapters: int
    current: Segment | None


class StreamDetail(StreamSummary):
    """A stream, with its chapters so far. The last one is open while the stream is."""

    segments: list[Segment]


class Line(Struct, gc=False):
    """A piece of final speech, as it arrived."""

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
    """Whether the lines' offsets match the segments'. They do not if the server missed the stream's start."""
    lines: list[Line]
    partial: str
    scores: list[Point]
