"""OpenAI: realtime, live and streamed transcription. The model's own replies are left out."""

from typing import Any

from msgspec import Struct, convert

from segue.schemas.feed_state import FeedState, Turn
from segue.schemas.inputs import Name
from segue.schemas.vendors.failures import reported
from segue.schemas.vendors.fragments import add_fragments, release, waiting
from segue.schemas.vendors.phrases import Label, Milliseconds, Phrase, Time, Token, letters, scaled

# A turn whose transcript never comes holds back no more than this many later ones.
MAX_WAITING_TURNS = 4
MAX_TURN_CHARACTERS = 20_000
# Streamed text waits this long for a segment, which would give it times and a speaker.
MAX_STREAMED_CHARACTERS = 2000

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


class _Usage(Struct):
    seconds: Time | None = None


class _Delta(Struct):
    delta: str
    start_ms: Milliseconds | None = None
    end_ms: Milliseconds | None = None
    elapsed_ms: Milliseconds | None = None


class _Text(Struct):
    text: str
    start: Time | None = None
    end: Time | None = None
    speaker: Label = None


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
    usage: _Usage | None = None


def recognises(message: dict[str, Any]) -> bool:
    kind = message.get("type")
    return isinstance(kind, str) and (
        ("." in kind and kind.partition(".")[0] in _FAMILIES) or kind.startswith("transcript.text.")
    )


def read(message: dict[str, Any], state: FeedState) -> list[Phrase]:
    kind = message["type"]
    if kind in ("session.created", "session.started", "transcription_session.created"):
        state.connect(convert(message, _Created).session.id)
    if kind == "session.input_transcript.delta":
        return _read_fragment(convert(message, _Delta), state)
    if kind == "session.closed":
        return release(state)
    if kind.startswith("transcript.text."):
        return _read_streamed(kind.rpartition(".")[2], message, state)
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
            turn.seconds = event.usage.seconds if event.usage else None
    if step == "failed":
        # What is held stays in the partial, and counts with the next message.
        raise reported(message)
    return _release(state) + ([] if kind.startswith(_BUFFER) else _waiting(state))


def _read_fragment(delta: _Delta, state: FeedState) -> list[Phrase]:
    start, end = (
        scaled(delta.elapsed_ms if time is None else time, 1000) for time in (delta.start_ms, delta.end_ms)
    )
    return add_fragments([Token(delta.delta, start, end)], state) + waiting(state)


def _read_streamed(step: str, message: dict[str, Any], state: FeedState) -> list[Phrase]:
    """Deltas, then segments if there are speakers, and at last `done`: each has the same text again."""
    if step == "delta":
        delta = convert(message, _Delta).delta
        held = state.unsent = state.unsent or Turn()
        phrases = []
        if len(held.text) > MAX_STREAMED_CHARACTERS and (
            delta[:1].isspace() or len(held.text) > MAX_TURN_CHARACTERS
        ):
            state.letters_sent += len(letters(held.text))
            phrases = release(state)
            held = state.unsent = Turn()
        held.text += delta
        return phrases + waiting(state)
    if step not in ("segment", "done"):
        return []
    said = convert(message, _Text)
    state.unsent = None
    if step == "segment":
        phrase = Phrase(_after(said.text, state.letters_sent), said.start, said.end, speaker=said.speaker)
        state.letters_sent, state.segmented = max(0, state.letters_sent - len(letters(said.text))), True
        return [phrase]
    phrase = Phrase("" if state.segmented else _after(said.text, state.letters_sent))
    state.letters_sent, state.segmented = 0, False
    return [phrase]


def _after(text: str, count: int) -> str:
    """What is left of a text after the word that holds its first `count` letters."""
    position = 0
    while count and position < len(text):
        count -= text[position].isalnum()
        position += 1
    while 0 < position < len(text) and not (text[position].isalnum() or text[position].isspace()):
        position += 1
    return text[position:]


def _release(state: FeedState) -> list[Phrase]:
    """The finished turns that no earlier, committed one is still due before."""
    phrases = []
    for item, turn in list(state.turns.items()):
        if turn.done or len(state.turns) > MAX_WAITING_TURNS + 1:
            del state.turns[item]
            state.remember(item)
            connection = state.connection
            if turn.start is None and turn.seconds is not None:
                # With no voice detection, each turn is all the sound since the one before.
                turn.start, turn.end = connection.heard, min(connection.heard + turn.seconds, 1e9)
            connection.heard = max(connection.heard, turn.end or 0.0)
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
