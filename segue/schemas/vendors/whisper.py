"""The files of Whisper, faster-whisper, WhisperX, whisper.cpp and the transformers pipeline."""

import re
from typing import Any

from msgspec import Struct, convert, field

from segue.schemas.feed_state import FeedState
from segue.schemas.read.sentences import Sentences
from segue.schemas.read.sounds import without_sounds
from segue.schemas.vendors.phrases import Label, Milliseconds, Phrase, Time, Token

# Whisper's own test for text that it made up in silence.
NO_SPEECH_PROBABILITY = 0.6
LOW_LOG_PROBABILITY = -1.0
_SPECIAL_TOKEN = re.compile(r"\[_\w+\]|<\|.*\|>")


class _Word(Struct):
    word: str = ""
    text: str = ""
    start: Time | None = None
    end: Time | None = None
    speaker: Label = None


class _Segment(Struct):
    text: str
    start: Time | None = None
    end: Time | None = None
    timestamp: tuple[Time | None, Time | None] | None = None
    words: list[_Word] | None = None
    speaker: Label = None
    no_speech_prob: float | None = None
    avg_logprob: float | None = None


class _Offsets(Struct):
    start: Milliseconds = field(name="from")
    end: Milliseconds = field(name="to")


class _Piece(Struct):
    text: str
    offsets: _Offsets | None = None


class _CppSegment(_Piece):
    tokens: list[_Piece] = []
    speaker: Label = None


class _File(Struct):
    segments: list[_Segment] | None = None
    chunks: list[_Segment] | None = None
    transcription: list[_CppSegment] | None = None


def recognises(message: dict[str, Any]) -> bool:
    if any(isinstance(message.get(key), list) for key in _File.__struct_fields__):
        return "start" not in message
    words = message.get("words")
    has_words = isinstance(words, list) and bool(words) and isinstance(words[0], dict)
    return "stream" not in message and (has_words or "avg_logprob" in message)


def read(message: dict[str, Any], state: FeedState) -> list[Phrase]:
    file = convert(message, _File)
    segments = file.segments or file.chunks or [_from_cpp(segment) for segment in file.transcription or ()]
    if not segments and ("text" in message or "words" in message):
        # One segment on its own, as tools write them that keep only the list.
        segments = [convert({"text": message.get("content", "")} | message, _Segment)]
    sentences = Sentences()
    phrases = []
    for segment in segments:
        invented = (segment.no_speech_prob or 0) > NO_SPEECH_PROBABILITY and (
            segment.avg_logprob or 0
        ) < LOW_LOG_PROBABILITY
        tokens = [
            Token(word.word or word.text, word.start, word.end, word.speaker) for word in segment.words or ()
        ]
        text = "" if invented else without_sounds(segment.text or " ".join(token.text for token in tokens))
        start, end = segment.timestamp or (segment.start, segment.end)
        whole = bool(text) and sentences.is_whole(text, segment.speaker)
        phrases.append(Phrase(text, start, end, tokens, segment.speaker, whole=whole))
    return phrases


def _from_cpp(segment: _CppSegment) -> _Segment:
    words = [
        _Word(piece.text, "", *_span(piece))
        for piece in segment.tokens
        if not _SPECIAL_TOKEN.fullmatch(piece.text)
    ]
    return _Segment(segment.text, *_span(segment), words=words, speaker=segment.speaker)


def _span(piece: _Piece) -> tuple[float | None, float | None]:
    return (None, None) if piece.offsets is None else (piece.offsets.start / 1000, piece.offsets.end / 1000)
