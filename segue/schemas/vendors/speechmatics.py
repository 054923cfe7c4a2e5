"""Speechmatics: real-time messages, and batch transcripts."""

import re
from typing import Any

from msgspec import Struct, convert

from segue.schemas.feed_state import FeedState
from segue.schemas.inputs import Name
from segue.schemas.vendors.phrases import Label, Phrase, Time, Token, from_tokens, in_time_order

_MESSAGE_NAME = re.compile("(?:[A-Z][a-z]+){2,6}|Info|Warning|Error|Diagnostics|Metrics")


class _Alternative(Struct):
    content: str
    speaker: Label = None


class _Item(Struct):
    start_time: Time
    end_time: Time
    alternatives: list[_Alternative] | None = None
    channel: Name | None = None


class _Metadata(Struct):
    transcript: str
    start_time: Time
    end_time: Time


class _Transcript(Struct):
    metadata: _Metadata
    results: list[_Item] = []
    channel: Name | None = None


class _Started(Struct):
    id: Name | None = None


class _Batch(Struct):
    results: list[_Item]


def recognises(message: dict[str, Any]) -> bool:
    name = message.get("message")
    if isinstance(name, str):
        return _MESSAGE_NAME.fullmatch(name) is not None
    return "metadata" in message and "results" in message and ("format" in message or _is_sdk_result(message))


def _is_sdk_result(message: dict[str, Any]) -> bool:
    """The SDK's `TranscriptResult` has a flag in place of the message's name."""
    metadata = message.get("metadata")
    return isinstance(metadata, dict) and "transcript" in metadata


def read(message: dict[str, Any], state: FeedState) -> list[Phrase]:
    name = message.get("message")
    if name is None and _is_sdk_result(message):
        name = "AddPartialTranscript" if message.get("is_final") is False else "AddTranscript"
    match name:
        case "AddTranscript" | "AddPartialTranscript":
            transcript = convert(message, _Transcript)
            metadata = transcript.metadata
            channel = transcript.channel or next((item.channel for item in transcript.results), None)
            return [
                Phrase(
                    metadata.transcript,
                    metadata.start_time,
                    metadata.end_time,
                    _tokens(transcript.results),
                    final=name == "AddTranscript",
                    whole=False,
                    channel=channel or "",
                )
            ]
        case "RecognitionStarted":
            state.connect(convert(message, _Started).id)
        case None:
            return in_time_order(from_tokens(_tokens(convert(message, _Batch).results)))
    return []


def _tokens(items: list[_Item]) -> list[Token]:
    return [
        Token(best.content, item.start_time, item.end_time, best.speaker)
        for item in items
        for best in (item.alternatives or [])[:1]
    ]
