"""What the speech and the outputs of followed streams share."""

from typing import Any

from segue.web.desk.board import Board
from segue.web.desk.record import Record

MAX_STREAMS = 20_000
NO_ROOM = "The server is out of room, and has dropped some of this transcript."


def copies(board: Board, stream: str) -> list[Record]:
    """The records of a followed stream, the newest first."""
    return [record for record in board.sessions(stream) if record.source == "kafka"]


def remember(latest: dict[str, Any], stream: str, value: object) -> str | None:
    """Returns the stream that is forgotten to make room, if one is."""
    latest.pop(stream, None)
    latest[stream] = value
    if len(latest) <= MAX_STREAMS:
        return None
    del latest[oldest := next(iter(latest))]
    return oldest
