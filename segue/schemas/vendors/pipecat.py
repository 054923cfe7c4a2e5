"""Pipecat: RTVI messages, and transcription frames saved as JSON. The bot's own replies are left out."""

from datetime import UTC, datetime
from typing import Any

from msgspec import Struct, convert

from segue.schemas.feed_state import FeedState
from segue.schemas.vendors.phrases import Label, Phrase
from segue.schemas.vendors.wall_clock import spoken_until


class _Voice(Struct):
    label: Label = None


class _Transcription(Struct):
    text: str
    user_id: Label = None
    timestamp: str | None = None
    final: bool = True
    is_final: bool = True
    speaker: _Voice | Label = None


def recognises(message: dict[str, Any]) -> bool:
    return (
        message.get("label") == "rtvi-ai"
        or message.get("type") == "user-transcription"
        or _frame(message).endswith("Frame")
        or (
            "text" in message
            and "user_id" in message
            and "start" not in message
            and _time(message.get("timestamp")) is not None
        )
    )


def read(message: dict[str, Any], state: FeedState) -> list[Phrase]:
    frame = _frame(message)
    if message.get("type") == "user-transcription":
        said = convert(message.get("data"), _Transcription)
    elif "label" not in message and (frame.endswith("TranscriptionFrame") or not frame.endswith("Frame")):
        said = convert(message, _Transcription)
    else:
        return []
    # A frame's `finalized` marks the end of a turn: every `TranscriptionFrame` is final.
    final = said.final and said.is_final and not frame.startswith(("Interim", "Eager"))
    speaker = said.speaker.label if isinstance(said.speaker, _Voice) else said.speaker
    end = spoken_until(said.text, _time(said.timestamp), state)
    return [Phrase(said.text, end=end, speaker=said.user_id if speaker is None else speaker, final=final)]


def _frame(message: dict[str, Any]) -> str:
    """A frame's class. Its `name` is that and a number, as in `TranscriptionFrame#7`."""
    name = message.get("type") or message.get("name")
    return name.partition("#")[0] if isinstance(name, str) else ""


def _time(timestamp: Any) -> float | None:
    try:
        moment = datetime.fromisoformat(timestamp)
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    except (TypeError, ValueError):
        return None
