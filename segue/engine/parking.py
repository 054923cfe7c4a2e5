"""Streams that are set aside, so that they hold up no other: they need a model, or sent very much speech."""

from msgspec import Struct

from segue.engine.pieces import PIECE
from segue.schemas import InputEvent, Speech

# Even an event with no words takes some time.
EVENT_CHARACTERS = 10


class Parked(Struct):
    stream: str
    saved: bytes | None
    """Its snapshot from before it was set aside, if it was open."""
    language: str | None
    """The language of the model that it needs."""
    optional: bool = False
    """It can go on with the model that it has, if that one cannot be had."""
    events: list[InputEvent] = []
    positions: list[str] = []

    def hold(self, event: InputEvent, position: object) -> None:
        self.events.append(event)
        self.positions.append(str(position))

    def share(self) -> int:
        """How many of its events make one call's share of work."""
        size = 0
        for count, event in enumerate(self.events):
            size += EVENT_CHARACTERS + (len(event.text) if isinstance(event, Speech) else 0)
            if count and size > PIECE:
                return count
        return len(self.events)
