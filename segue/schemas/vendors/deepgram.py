"""Deepgram: live results, Flux turns, and batch responses."""

from typing import Any

from msgspec import Struct, convert, field

from segue.schemas.feed_state import FeedState
from segue.schemas.inputs import Name
from segue.schemas.vendors.phrases import Label, Phrase, Time, Token, from_tokens, in_time_order

_TYPES = (
    *("Results", "Metadata", "SpeechStarted", "UtteranceEnd"),
    *("TurnInfo", "Connected", "ConfigureSuccess", "ConfigureFailure", "Error", "Warning"),
)


class _Word(Struct):
    word: str
    punctuated_word: str | None = None
    start: Time | None = None
    end: Time | None = None
    speaker: Label = None


class _Alternative(Struct):
    transcript: str
    words: list[_Word] | None = None


class _Channel(Struct):
    alternatives: list[_Alternative]


class _Metadata(Struct):
    request_id: Name | None = None


class _Results(Struct):
    channel: _Channel
    start: Time
    duration: Time
    is_final: bool | None = None
    channel_index: tuple[int, ...] = (0, 1)
    metadata: _Metadata = field(default_factory=_Metadata)


class _Turn(Struct):
    event: str
    transcript: str
    audio_window_start: Time
    audio_window_end: Time
    turn_index: int
    request_id: Name | None = None
    words: list[_Word] | None = None


class _Channels(Struct):
    channels: list[_Channel]


class _Batch(Struct):
    results: _Channels
    metadata: _Metadata = field(default_factory=_Metadata)


def recognises(message: dict[str, Any]) -> bool:
    results = message.get("results")
    return (
        message.get("type") in _TYPES
        or ("is_final" in message and "channel" in message)
        or (isinstance(results, dict) and "channels" in results)
    )


def read(message: dict[str, Any], state: FeedState) -> list[Phrase]:
    kind = message.get("type")
    if kind == "TurnInfo":
        turn = convert(message, _Turn)
        state.connect(turn.request_id)
        span = (turn.audio_window_start, turn.audio_window_end)
        return [Phrase(turn.transcript, *span, _tokens(turn.words), final=turn.event == "EndOfTurn")]
    if kind is None and "results" in message:
        return _read_batch(convert(message, _Batch), state)
    if kind not in ("Results", None):
        return []
    results = convert(message, _Results)
    state.connect(results.metadata.request_id)
    best = results.channel.alternatives[0] if results.channel.alternatives else _Alternative("")
    channel, channels = (*results.channel_index, 1, 1)[:2]
    return [
        Phrase(
            best.transcript,
            results.start,
            results.start + results.duration,
            _tokens(best.words),
            final=results.is_final is not False,
            whole=False,
            channel=str(channel) if channels > 1 else "",
        )
    ]


def _read_batch(batch: _Batch, state: FeedState) -> list[Phrase]:
    state.connect(batch.metadata.request_id)
    phrases = []
    for number, channel in enumerate(batch.results.channels):
        name = str(number) if len(batch.results.channels) > 1 else ""
        for best in channel.alternatives[:1]:
            phrases += from_tokens(_tokens(best.words), name) or [Phrase(best.transcript, channel=name)]
    return in_time_order([phrase for phrase in phrases if phrase.text])


def _tokens(words: list[_Word] | None) -> list[Token]:
    return [
        Token(word.punctuated_word or word.word, word.start, word.end, word.speaker) for word in words or ()
    ]
