"""Gladia v2: live messages, and the results of files."""

from typing import Any

from msgspec import Struct, convert

from segue.schemas.feed_state import FeedState
from segue.schemas.inputs import Name
from segue.schemas.vendors.phrases import Label, Phrase, Time, Token, in_time_order

_OTHER_TYPES = (
    *("audio_chunk", "start_session", "end_session", "start_recording", "stop_recording", "end_recording"),
    *("speech_start", "speech_end", "translation", "named_entity_recognition", "sentiment_analysis"),
    *("post_transcript", "post_final_transcript", "post_summarization", "post_chapterization"),
)


class _Word(Struct):
    word: str
    start: Time
    end: Time


class _Utterance(Struct):
    text: str
    start: Time | None = None
    end: Time | None = None
    words: list[_Word] = []
    speaker: Label = None
    channel: int | None = None


class _Data(Struct):
    is_final: bool
    utterance: _Utterance


class _Live(Struct):
    data: _Data
    session_id: Name | None = None


class _Transcription(Struct):
    utterances: list[_Utterance]


def recognises(message: dict[str, Any]) -> bool:
    kind, data = message.get("type"), message.get("data")
    return (
        (kind == "transcript" and isinstance(data, dict) and "utterance" in data)
        or (kind in _OTHER_TYPES and "session_id" in message)
        or (kind is None and _transcription(message) is not None)
    )


def read(message: dict[str, Any], state: FeedState) -> list[Phrase]:
    kind = message.get("type")
    if kind == "transcript":
        live = convert(message, _Live)
        state.connect(live.session_id)
        return [_phrase(live.data.utterance, live.data.is_final)]
    # A live session closes with all its speech again, which is news only if none of it has come.
    transcription = _transcription(message)
    if transcription is None or (kind is not None and state.connection.latest):
        return []
    return in_time_order([_phrase(one, True) for one in convert(transcription, _Transcription).utterances])


def _transcription(message: dict[str, Any]) -> dict[str, Any] | None:
    inner: Any = message
    for key in ("data", "result", "transcription"):
        inner = inner[key] if isinstance(inner.get(key), dict) else inner
    return inner if "full_transcript" in inner and "utterances" in inner else None


def _phrase(utterance: _Utterance, final: bool) -> Phrase:
    return Phrase(
        utterance.text,
        utterance.start,
        utterance.end,
        [Token(word.word, word.start, word.end) for word in utterance.words],
        utterance.speaker,
        final=final,
        channel=str(utterance.channel or ""),
    )
