"""Segue's own input events, from JSON."""

import msgspec

from segue.schemas.errors import BadEvent
from segue.schemas.inputs import InputEvent, Utterance


class _Tag(msgspec.Struct, gc=False):
    type: str | None = None


_tag = msgspec.json.Decoder(_Tag)
_utterance = msgspec.json.Decoder(Utterance)
_tagged: msgspec.json.Decoder[InputEvent] = msgspec.json.Decoder(InputEvent)


def decode_event(payload: bytes | str) -> InputEvent:
    """Read one event. The error names the field; the caller adds the line or offset."""
    try:
        return (_utterance if _tag.decode(payload).type is None else _tagged).decode(payload)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise BadEvent(str(error)) from error
