"""ElevenLabs Scribe: real-time messages, and the transcripts of files."""

from typing import Any

from msgspec import Struct, convert, field

from segue.schemas.feed_state import FeedState, Turn
from segue.schemas.inputs import Name
from segue.schemas.read.sounds import without_sounds
from segue.schemas.vendors.fragments import release, waiting
from segue.schemas.vendors.phrases import Label, Phrase, Time, Token, from_tokens, in_time_order, letters


class _Word(Struct):
    text: str | None = None
    start: Time | None = None
    end: Time | None = None
    type: str | None = None
    speaker_id: Label = None


class _Transcript(Struct):
    text: str = ""
    words: list[_Word] | None = None
    channel_index: int | None = None
    speaker_names: dict[str, Name | None] | None = None


class _Channels(Struct):
    transcripts: list[_Transcript]


class _Config(Struct):
    include_timestamps: bool | None = None
    include_language_detection: bool | None = None


class _Started(Struct):
    session_id: Name | None = None
    config: _Config = field(default_factory=_Config)


def recognises(message: dict[str, Any]) -> bool:
    kind, channels = message.get("message_type"), message.get("transcripts")
    if isinstance(kind, str) and kind.islower():
        return "text" not in message or "transcript" in kind
    first = channels[0] if isinstance(channels, list) and channels else message
    words = first.get("words") if isinstance(first, dict) else None
    return isinstance(words, list) and "language_code" in first and "audio_url" not in first


def read(message: dict[str, Any], state: FeedState) -> list[Phrase]:
    kind = message.get("message_type")
    if kind is None:
        channels = convert(message if "transcripts" in message else {"transcripts": [message]}, _Channels)
        return _read_file(channels.transcripts)
    if kind == "session_started":
        started = convert(message, _Started)
        state.connect(started.session_id)
        state.commits_twice = bool(
            started.config.include_timestamps or started.config.include_language_detection
        )
        return []
    if (
        not isinstance(kind, str)
        or not kind.startswith(("partial_", "final_", "committed_"))
        or "entities" in kind
    ):
        return []
    transcript = convert(message, _Transcript)
    text = without_sounds(transcript.text)
    if kind == "committed_transcript":
        return _commit(text, state)
    if kind == "committed_transcript_with_timestamps":
        return _commit_again(Phrase(text, tokens=_tokens(transcript)), state)
    phrases = [] if state.commits_twice else _without_times(state)
    return phrases + waiting(state, [Token(f" {text}", None, None)])


def _commit(text: str, state: FeedState) -> list[Phrase]:
    """It waits for the same text to come with its times, unless the session has said that it will not."""
    phrases = _without_times(state)
    state.unsent = Turn(text=text, done=True)
    return phrases + (_without_times(state) if state.commits_twice is False else waiting(state))


def _commit_again(phrase: Phrase, state: FeedState) -> list[Phrase]:
    state.commits_twice = True
    if state.unsent is not None and letters(state.unsent.text) == letters(phrase.text):
        state.unsent = None
    elif state.last_commit == letters(phrase.text)[:200]:
        state.last_commit = ""
        return []
    return [*_without_times(state), phrase]


def _without_times(state: FeedState) -> list[Phrase]:
    if state.unsent is not None:
        state.last_commit = letters(state.unsent.text)[:200]
    return release(state)


def _read_file(channels: list[_Transcript]) -> list[Phrase]:
    phrases = []
    for number, channel in enumerate(channels):
        name = str(number) if len(channels) > 1 else ""
        phrases += from_tokens(_tokens(channel), name) or [Phrase(without_sounds(channel.text), channel=name)]
    return in_time_order([phrase for phrase in phrases if phrase.text])


def _tokens(transcript: _Transcript) -> list[Token]:
    names = transcript.speaker_names or {}
    return [
        Token(word.text, word.start, word.end, names.get(str(word.speaker_id)) or word.speaker_id)
        for word in transcript.words or ()
        if word.text and word.type in ("word", None)
    ]
