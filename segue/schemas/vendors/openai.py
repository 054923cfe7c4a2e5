"""OpenAI realtime transcription. The model's own replies are left out."""

from typing import Any

from msgspec import Struct, convert

from segue.schemas.feed_state import FeedState, Turn
from segue.schemas.inputs import Name
from segue.schemas.vendors.phrases import Label, Milliseconds, Phrase, Time, scaled

# A turn whose transcript never comes holds back no more than this many later ones.
MAX_WAITING_TURNS = 4
MAX_TURN_CHARACTERS = 20_000

_FAMILIES = (
    *("session", "transcription_session", "conversation", "response", "rate_limits", "mcp_list_tools"),
    *("input_audio_buffer", "output_audio_buffer"),
)
_TRANSCRIPTION = "conversation.item.input_audio_transcription."
_BUFFER = "input_audio_buffer."
_TURN_EVENTS = (
    *(_TRANSCRIPTION + step for step in ("delta", "completed", "failed", "segment")),
    *(_BUFFER + step for step in ("speech_started", "speech_stopped", "committed")),
)


class _Session(Struct):
    id: Name | None = None


class _Created(Struct):
    session: _Session


class _Event(Struct):
    item_id: Name
    audio_start_ms: Milliseconds | None = None
    audio_end_ms: Milliseconds | None = None
    delta: str | None = None
    transcript: str = ""
    text: str = ""
    start: Time | None = None
    end: Time | None = None
    speaker: Label = None


def recognises(message: dict[str, Any]) -> bool:
    kind = message.get("type")
    return isinstance(kind, str) and (
        ("." in kind and kind.partition(".")[0] in _FAMILIES) or (kind == "error" and "error" in message)
    )


def read(message: dict[str, Any], state: FeedState) -> list[Phrase]:
    kind = message["type"]
    if kind in ("session.created", "transcription_session.created"):
        state.connect(convert(message, _Created).session.id)
    if kind not in _TURN_EVENTS:
        return []
    event = convert(message, _Event)
    step = kind.rpartition(".")[2]
    if step == "segment":
        # Segments carry the turn's text with speakers, and `completed` then repeats it.
        state.turns.pop(event.item_id, None)
        state.remember(event.item_id)
        return [Phrase(event.text, event.start, event.end, speaker=event.speaker)]
    if state.has_seen(event.item_id):
        return []
    turn = state.turns.setdefault(event.item_id, Turn())
    match step:
        case "speech_started" | "speech_stopped" if turn.end is None:
            if event.audio_start_ms is not None:
                turn.start = event.audio_start_ms / 1000
            turn.end = scaled(event.audio_end_ms, 1000)
        case "committed":
            turn.committed = True
        case "delta" if not turn.done:
            turn.text = (turn.text + (event.delta or ""))[:MAX_TURN_CHARACTERS]
        case "completed" | "failed":
            turn.text, turn.done = event.transcript or turn.text * (step == "failed"), True
    return _release(state) + ([] if kind.startswith(_BUFFER) else _waiting(state))


def _release(state: FeedState) -> list[Phrase]:
    """The finished turns that no earlier, committed one is still due before."""
    phrases = []
    for item, turn in list(state.turns.items()):
        if turn.done or len(state.turns) > MAX_WAITING_TURNS + 1:
            del state.turns[item]
            state.remember(item)
            phrases.append(Phrase(turn.text, turn.start, turn.end, identity=f"text of {item}"))
        elif turn.committed:
            break
    return phrases


def _waiting(state: FeedState) -> list[Phrase]:
    """All the text that is held, as one partial, so that it counts if the stream ends here."""
    turns = [turn for turn in state.turns.values() if turn.text]
    if not turns:
        return []
    return [Phrase(" ".join(turn.text.strip() for turn in turns), turns[0].start, turns[-1].end, final=False)]
