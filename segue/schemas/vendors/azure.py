"""Azure Speech: real-time results, and the files of batch and fast transcription."""

from collections.abc import Sequence
from typing import Annotated, Any

from msgspec import Meta, convert

from segue.schemas.feed_state import FeedState
from segue.schemas.vendors.phrases import (
    Flattened,
    Label,
    Milliseconds,
    Phrase,
    Token,
    flatten_keys,
    in_time_order,
)

TICKS_PER_SECOND = 10_000_000
_Ticks = Annotated[float, Meta(ge=0, le=1e16)]


class _Timed(Flattened, kw_only=True):
    # A string is the ISO 8601 form that batch files give beside the ticks.
    offset: _Ticks | str | None = None
    duration: _Ticks | str | None = None
    offset_in_ticks: _Ticks | None = None
    duration_in_ticks: _Ticks = 0.0
    offset_milliseconds: Milliseconds | None = None
    duration_milliseconds: Milliseconds = 0.0

    @property
    def span(self) -> tuple[float | None, float | None]:
        if isinstance(self.offset, float) and isinstance(self.duration, float):
            return self.offset / TICKS_PER_SECOND, (self.offset + self.duration) / TICKS_PER_SECOND
        if (ticks := self.offset_in_ticks) is not None:
            return ticks / TICKS_PER_SECOND, (ticks + self.duration_in_ticks) / TICKS_PER_SECOND
        if (milliseconds := self.offset_milliseconds) is not None:
            return milliseconds / 1000, (milliseconds + self.duration_milliseconds) / 1000
        return None, None


class _Word(_Timed):
    word: str = ""
    text: str = ""
    display_text: str = ""


class _Best(Flattened):
    display: str | None = None
    lexical: str = ""
    words: list[_Word] | None = None
    display_words: list[_Word] | None = None


class _Result(_Timed):
    recognition_status: str | int | None = None
    text: str = ""
    display_text: str | None = None
    n_best: list[_Best] | None = None
    words: list[_Word] | None = None
    speaker_id: Label = None
    speaker: Label = None
    channel: int | None = None


class _File(Flattened):
    recognized_phrases: Sequence[_Result] = ()
    phrases: Sequence[_Result] = ()


def recognises(message: dict[str, Any]) -> bool:
    return (
        "RecognitionStatus" in message
        or ("Text" in message and "Offset" in message)
        or "recognizedPhrases" in message
        or "combinedPhrases" in message
    )


def read(message: dict[str, Any], state: FeedState) -> list[Phrase]:
    if "recognizedPhrases" in message or "combinedPhrases" in message:
        file = convert(flatten_keys(message), _File)
        return in_time_order([_phrase(result, True) for result in file.recognized_phrases or file.phrases])
    result = convert(flatten_keys(message), _Result)
    return [_phrase(result, result.recognition_status is not None)]


def _phrase(result: _Result, final: bool) -> Phrase:
    # The first of `NBest` is the one shown, even where another has more confidence.
    best = result.n_best[0] if result.n_best else _Best()
    text = result.display_text or best.display or best.lexical or result.text
    words = best.display_words or best.words or result.words or ()
    return Phrase(
        text if result.recognition_status in ("Success", 0, None) else "",
        *result.span,
        tokens=[Token(word.word or word.display_text or word.text, *word.span) for word in words],
        speaker=result.speaker if result.speaker_id is None else result.speaker_id,
        final=final,
        channel=str(result.channel or ""),
    )
