"""WhisperLive. Each message has its latest few segments again, and then one that is still changing."""

from typing import Any

from msgspec import Struct, convert

from segue.schemas.feed_state import FeedState
from segue.schemas.inputs import Name
from segue.schemas.read.sentences import ends_sentence
from segue.schemas.read.sounds import without_sounds
from segue.schemas.vendors.phrases import Label, Phrase, Time, Token

_KEYS = frozenset(("segments", "translated_segments", "message", "status", "language"))


class _Word(Struct):
    word: str
    start: Time
    end: Time


class _Segment(Struct):
    text: str
    start: Time | None = None
    end: Time | None = None
    completed: bool | None = None
    speaker: Label = None
    words: list[_Word] | None = None


class _Message(Struct):
    uid: Name | int
    segments: list[_Segment] = []


def recognises(message: dict[str, Any]) -> bool:
    return "uid" in message and "text" not in message and not _KEYS.isdisjoint(message)


def read(message: dict[str, Any], state: FeedState) -> list[Phrase]:
    # Its times are strings.
    sent = convert(message, _Message, strict=False)
    state.connect(str(sent.uid))
    phrases = []
    for segment in sent.segments:
        # Older servers have no flag, and only their last segment can still change.
        final = segment is not sent.segments[-1] if segment.completed is None else segment.completed
        text, identity = without_sounds(segment.text), f"{segment.start} {segment.text}"
        if text and not (final and state.has_seen(identity)):
            tokens = [Token(word.word, word.start, word.end) for word in segment.words or ()]
            span = (segment.start, segment.end)
            phrases.append(
                Phrase(text, *span, tokens, segment.speaker, final, ends_sentence(text), identity=identity)
            )
    return phrases
