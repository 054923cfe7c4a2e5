"""Messages of live feeds, as input events."""

from collections.abc import Mapping

from segue.schemas.decode import decode_event
from segue.schemas.inputs import InputEvent


class FeedDecoder:
    """Decodes the messages of many streams, and keeps what a vendor's format needs between messages."""

    def __init__(self, source_format: str | None = None) -> None:
        self._source_format = source_format

    def decode(
        self, payload: bytes, stream: str = "", headers: Mapping[str, bytes] | None = None
    ) -> list[InputEvent]:
        """Read one message. `stream` is used where the message names none. Raises `BadEvent`."""
        event = decode_event(payload)
        event.stream = event.stream or stream
        return [event]

    def snapshot(self, stream: str) -> bytes:
        """What is remembered of a stream; empty if nothing."""
        return b""

    def restore(self, stream: str, snapshot: bytes) -> None:
        """Take up a stream from `snapshot`."""

    def forget(self, stream: str) -> None:
        """Drop what is remembered of a stream."""
