"""Soniox: real-time responses, and the transcripts of files."""

from typing import Any

from msgspec import Struct, convert

from segue.schemas.feed_state import FeedState
from segue.schemas.vendors.fragments import add_fragments, release, waiting
from segue.schemas.vendors.phrases import Label, Milliseconds, Phrase, Token, scaled

_ENDPOINTS = ("<end>", "<fin>")
# After this many seconds of settled silence, no more of the last word will come.
_WORD_OVER = 1.0


class _Token(Struct):
    text: str
    start_ms: Milliseconds | None = None
    end_ms: Milliseconds | None = None
    is_final: bool | None = None
    speaker: Label = None
    translation_status: str | None = None


class _Response(Struct):
    tokens: list[_Token]
    final_audio_proc_ms: Milliseconds | None = None
    finished: bool = False


def recognises(message: dict[str, Any]) -> bool:
    tokens = message.get("tokens")
    if not isinstance(tokens, list):
        return False
    if not tokens:
        return not {"final_audio_proc_ms", "total_audio_proc_ms", "finished"}.isdisjoint(message)
    return isinstance(tokens[0], dict) and ("start_ms" in tokens[0] or "is_final" in tokens[0])


def read(message: dict[str, Any], state: FeedState) -> list[Phrase]:
    response = convert(message, _Response)
    spoken = [token for token in response.tokens if token.translation_status != "translation"]
    phrases = []
    # A final token comes once. The others come again in each response, until they are final.
    for token in spoken:
        if token.is_final is not False:
            phrases += (
                release(state) if token.text in _ENDPOINTS else add_fragments([_fragment(token)], state)
            )
    guesses = [
        _fragment(token) for token in spoken if token.is_final is False and token.text not in _ENDPOINTS
    ]
    settled, held = scaled(response.final_audio_proc_ms, 1000), state.unsent
    silent = (
        settled is not None and not guesses and (held is None or settled > (held.end or 0.0) + _WORD_OVER)
    )
    if response.finished or "text" in message or silent:
        phrases += release(state)
    if silent and not spoken:
        phrases.append(Phrase("", end=settled))
    return phrases + waiting(state, guesses)


def _fragment(token: _Token) -> Token:
    return Token(token.text, scaled(token.start_ms, 1000), scaled(token.end_ms, 1000), token.speaker)
