"""AssemblyAI: v3 streaming turns, and batch transcripts."""

from typing import Annotated, Any

from msgspec import Meta, Struct, convert

from segue.schemas.errors import BadEvent
from segue.schemas.feed_state import FeedState
from segue.schemas.inputs import Name
from segue.schemas.vendors.phrases import Label, Milliseconds, Phrase, Token, from_tokens, in_time_order

_TYPES = ("Begin", "Turn", "Termination", "Heartbeat", "Silence", "LLMGatewayResponse", "SpeakerRevision")
# Formatting may move a turn's first word a little.
_SAME_START = 1.0


class _Word(Struct):
    text: str
    start: Milliseconds
    end: Milliseconds
    speaker: Label = None


class _Turn(Struct):
    turn_order: Annotated[int, Meta(ge=0, le=2**31)]
    end_of_turn: bool
    transcript: str
    words: list[_Word] = []
    speaker_label: Label = None


class _Begin(Struct):
    id: Name


class _Silence(Struct):
    end_ms: Milliseconds


class _Passage(Struct):
    words: list[_Word]
    speaker: Label = None


def recognises(message: dict[str, Any]) -> bool:
    return (
        message.get("type") in _TYPES
        or _is_v2(message)
        or ("audio_url" in message and "words" in message)
        or _is_passage(message)
        or bool(_passages(message))
    )


def read(message: dict[str, Any], state: FeedState) -> list[Phrase]:
    if _is_v2(message):
        raise BadEvent("this looks like AssemblyAI's v2 streaming, and only v3 is supported")
    match message.get("type"):
        case "Turn":
            return _read_turn(convert(message, _Turn), state)
        case "Begin":
            state.connect(convert(message, _Begin).id)
        case "Silence":
            return [Phrase("", end=convert(message, _Silence).end_ms / 1000)]
        case None:
            passages = [message] if message.get("words") else _passages(message)
            tokens = [
                token._replace(speaker=passage.speaker) if token.speaker is None else token
                for passage in convert(passages, list[_Passage])
                for token in _tokens(passage.words)
            ]
            return in_time_order(from_tokens(tokens))
    return []


def _is_passage(value: Any) -> bool:
    """An utterance, a sentence or a paragraph. Whisper's segments have the same fields, in seconds."""
    words = value.get("words") if isinstance(value, dict) else None
    return (
        isinstance(words, list)
        and bool(words)
        and "confidence" in value
        and "stream" not in value
        and all(
            isinstance(one, dict) and "text" in one and type(one.get("start")) is type(one.get("end")) is int
            for one in (value, *words)
        )
    )


def _passages(message: dict[str, Any]) -> list[Any]:
    lists = (message.get(key) for key in ("utterances", "sentences", "paragraphs"))
    return next((found for found in lists if isinstance(found, list) and found and _is_passage(found[0])), [])


def _is_v2(message: dict[str, Any]) -> bool:
    return message.get("message_type") in ("SessionBegins", "PartialTranscript", "FinalTranscript")


def _read_turn(turn: _Turn, state: FeedState) -> list[Phrase]:
    phrase = Phrase(
        turn.transcript, tokens=_tokens(turn.words), speaker=turn.speaker_label, final=turn.end_of_turn
    )
    start = phrase.start or 0.0
    # A turn may end twice, unformatted and then formatted, or once. Only the first end is sure to come.
    if (
        state.last_turn
        and state.last_turn[0] == turn.turn_order
        and abs(state.last_turn[1] - start) < _SAME_START
    ):
        return []
    if turn.end_of_turn and phrase.text:
        phrase.identity = f"{turn.turn_order} {phrase.start} {phrase.end}"
        state.last_turn = (turn.turn_order, start)
    return [phrase]


def _tokens(words: list[_Word]) -> list[Token]:
    return [Token(word.text, word.start / 1000, word.end / 1000, word.speaker) for word in words]
