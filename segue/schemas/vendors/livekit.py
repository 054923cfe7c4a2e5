"""LiveKit: a recogniser's speech events, an agent session's events, and a room's transcriptions."""

from typing import Annotated, Any

from msgspec import Meta, convert

from segue.schemas.feed_state import FeedState
from segue.schemas.inputs import Name
from segue.schemas.vendors.phrases import Flattened, Label, Milliseconds, Phrase, Time, flatten_keys
from segue.schemas.vendors.wall_clock import spoken_until

_TRANSCRIPTS = ("final_transcript", "interim_transcript", "preflight_transcript")
_OTHER_TYPES = (
    *("start_of_speech", "end_of_speech", "recognition_usage", "user_state_changed", "agent_state_changed"),
    *(
        "user_transcription_timeout",
        "conversation_item_added",
        "agent_false_interruption",
        "overlapping_speech",
    ),
    *("function_tools_executed", "metrics_collected", "session_usage_updated", "speech_created"),
    *("tool_execution_updated", "debug_message", "close"),
)
_UnixTime = Annotated[float, Meta(ge=0, le=1e14)]


class _Speech(Flattened):
    text: str
    start_time: Time = 0.0
    end_time: Time = 0.0
    speaker_id: Label = None


class _SpeechEvent(Flattened):
    alternatives: list[_Speech]
    created_at: _UnixTime | None = None


class _Transcribed(Flattened):
    transcript: str
    is_final: bool
    speaker_id: Label = None
    created_at: _UnixTime | None = None


class _Segment(Flattened):
    id: Name
    text: str = ""
    start_time: Milliseconds = 0.0
    end_time: Milliseconds = 0.0
    final: bool = False


class _Transcription(Flattened):
    segments: list[_Segment]
    participant_identity: Label = None
    transcribed_participant_identity: Label = None


def recognises(message: dict[str, Any]) -> bool:
    kind = message.get("type")
    if isinstance(message.get("segments"), list):
        return any(key.replace("_", "").lower().endswith("participantidentity") for key in message)
    return (
        kind == "user_input_transcribed"
        or (kind in _TRANSCRIPTS and "alternatives" in message)
        or (kind in _OTHER_TYPES and "text" not in message)
    )


def read(message: dict[str, Any], state: FeedState) -> list[Phrase]:
    kind, message = message.get("type"), flatten_keys(message)
    if "segments" in message:
        # Protobuf writes 64-bit numbers as strings.
        room = convert(message, _Transcription, strict=False)
        speaker = room.participant_identity or room.transcribed_participant_identity
        return [
            Phrase(
                segment.text,
                *_span(segment.start_time / 1000, segment.end_time / 1000),
                speaker=speaker,
                final=segment.final,
                identity=f"{speaker} {segment.id}",
            )
            for segment in room.segments
        ]
    if kind == "user_input_transcribed":
        said = convert(message, _Transcribed)
        end = spoken_until(said.transcript, _seconds(said.created_at), state)
        return [Phrase(said.transcript, end=end, speaker=said.speaker_id, final=said.is_final)]
    if kind not in _TRANSCRIPTS:
        return []
    event = convert(message, _SpeechEvent)
    phrases = []
    for best in event.alternatives[:1]:
        start, end = _span(best.start_time, best.end_time)
        if end is None and (state.epoch or not state.reached):
            end = spoken_until(best.text, _seconds(event.created_at), state)
        phrases.append(
            Phrase(best.text, start, end, speaker=best.speaker_id, final=kind == "final_transcript")
        )
    return phrases


def _span(start: float, end: float) -> tuple[float | None, float | None]:
    """Zeros stand for times that the recogniser did not give."""
    return (start, end) if end else (None, None)


def _seconds(unix_time: float | None) -> float | None:
    """The Python SDK counts in seconds, and the JavaScript one in milliseconds."""
    return unix_time and (unix_time / 1000 if unix_time > 1e11 else unix_time)
