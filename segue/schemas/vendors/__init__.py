"""Readers of recognisers' own JSON.

Each module has `recognises(message)`, and `read(message, state)`, which checks the message before it
touches the state and returns phrases on the connection's clock. `timeline` does the rest for all of them.
"""

from typing import Any

import msgspec

from segue.schemas.errors import BadEvent
from segue.schemas.feed_state import FeedState
from segue.schemas.inputs import InputEvent
from segue.schemas.vendors import (
    assemblyai,
    aws,
    azure,
    deepgram,
    elevenlabs,
    gladia,
    google,
    livekit,
    openai,
    pipecat,
    soniox,
    speechmatics,
    vosk,
    whisper,
    whisperlive,
)
from segue.schemas.vendors.fragments import release
from segue.schemas.vendors.timeline import place

# Those that recognise the least come first.
_READERS = {
    module.__name__.rpartition(".")[2]: module
    for module in (
        *(whisperlive, speechmatics, deepgram, assemblyai, openai, aws, google, azure),
        *(elevenlabs, gladia, soniox, livekit, pipecat, vosk, whisper),
    )
}


def recognise(message: dict[str, Any], named: str | None, usual: str | None) -> str | None:
    """A message's vendor. It must be the `named` one, if any; the stream's `usual` one is tried first."""
    expected = named or usual
    if expected is not None and _READERS[expected].recognises(message):
        return expected
    if named is None:
        for name, reader in _READERS.items():
            if reader.recognises(message):
                return name
    return expected if _is_housekeeping(message) else None


def read(vendor: str, message: dict[str, Any], stream: str, state: FeedState) -> list[InputEvent]:
    reader = _READERS[vendor]
    if not reader.recognises(message):
        return []
    try:
        phrases = reader.read(message, state)
    except msgspec.ValidationError as error:
        raise BadEvent(f"{vendor}: {error}") from error
    except RecursionError as error:
        raise BadEvent("the JSON is nested too deeply") from error
    state.vendor = vendor
    return place(phrases, stream, state)


def finish(stream: str, state: FeedState) -> list[InputEvent]:
    """The final speech that was waiting for a message which will not come."""
    return place(release(state), stream, state)


def _is_housekeeping(message: dict[str, Any]) -> bool:
    """Vendors keep adding kinds of message that hold no speech. Protobuf writes an empty one as `{}`."""
    kind = message.get("type")
    return not message or (isinstance(kind, str) and kind[:1].isupper() and "text" not in message)
