"""Vosk results."""

from typing import Any

from msgspec import Struct, convert

from segue.schemas.feed_state import FeedState
from segue.schemas.vendors.phrases import Phrase, Time, Token


class _Word(Struct):
    word: str
    start: Time
    end: Time


class _Alternative(Struct):
    text: str = ""
    result: list[_Word] = []


class _Result(_Alternative):
    partial: str | None = None
    partial_result: list[_Word] = []
    alternatives: list[_Alternative] = []


def recognises(message: dict[str, Any]) -> bool:
    return (
        (isinstance(message.get("partial"), str) and "text" not in message)
        or (isinstance(message.get("result"), list) and "text" in message and "start" not in message)
        or (message.keys() <= {"alternatives", "stream"} and "alternatives" in message)
        or ("text" in message and message.keys() <= {"text", "spk", "spk_frames"})
    )


def read(message: dict[str, Any], state: FeedState) -> list[Phrase]:
    result = convert(message, _Result)
    if result.partial is not None:
        return [Phrase(result.partial, tokens=_tokens(result.partial_result), final=False)]
    best = result.alternatives[0] if result.alternatives else result
    return [Phrase(best.text, tokens=_tokens(best.result))]


def _tokens(words: list[_Word]) -> list[Token]:
    return [Token(word.word, word.start, word.end) for word in words]
