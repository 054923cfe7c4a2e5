"""Amazon Transcribe and its Call Analytics: streaming events, and the files of batch jobs."""

from collections.abc import Sequence
from typing import Any

from msgspec import convert

from segue.schemas.feed_state import FeedState
from segue.schemas.inputs import Name
from segue.schemas.vendors.phrases import (
    Flattened,
    Label,
    Milliseconds,
    Phrase,
    Time,
    Token,
    flatten_keys,
    from_tokens,
    in_time_order,
    scaled,
)


class _Item(Flattened):
    content: str | None = None
    start_time: Time | None = None
    end_time: Time | None = None
    speaker: Label = None


class _Alternative(Flattened):
    transcript: str = ""
    items: list[_Item] | None = None


class _Result(Flattened):
    alternatives: Sequence[_Alternative] = ()
    start_time: Time | None = None
    end_time: Time | None = None
    is_partial: bool = False
    channel_id: Name | None = None


class _Transcript(Flattened):
    results: list[_Result]


class _Event(Flattened):
    transcript: _Transcript


class _BatchItem(Flattened):
    alternatives: list[_Item]
    start_time: Time | None = None
    end_time: Time | None = None
    speaker_label: Label = None
    channel_label: Label = None


class _BatchResults(Flattened):
    items: list[_BatchItem]


class _Batch(Flattened):
    results: _BatchResults


class _CallItem(Flattened, kw_only=True):
    content: str | None = None
    begin_offset_millis: Milliseconds | None = None
    end_offset_millis: Milliseconds | None = None

    @property
    def span(self) -> tuple[float | None, float | None]:
        return scaled(self.begin_offset_millis, 1000), scaled(self.end_offset_millis, 1000)


class _CallTurn(_CallItem):
    transcript: str = ""
    participant_role: Name | None = None
    participant_id: Name | None = None
    is_partial: bool = False
    items: list[_CallItem] | None = None


def recognises(message: dict[str, Any]) -> bool:
    results = message.get("results")
    return (
        isinstance(message.get("Transcript", message.get("transcript")), dict)
        or (isinstance(results, dict) and "transcripts" in results)
        or _call_turns(message) is not None
    )


def _call_turns(message: dict[str, Any]) -> list[Any] | None:
    """The turns in a message of Call Analytics, or None if it is no such message."""
    turns = message.get("Transcript")
    if isinstance(turns, list) and (
        "Participants" in message or any(isinstance(turn, dict) and "Content" in turn for turn in turns[:1])
    ):
        return turns
    if "UtteranceEvent" in message:
        return [message["UtteranceEvent"]]
    if "BeginOffsetMillis" in message or "begin_offset_millis" in message:
        return [message]
    return [] if "CategoryEvent" in message or "MatchedCategories" in message else None


def _call_phrase(turn: _CallTurn) -> Phrase:
    return Phrase(
        turn.content or turn.transcript,
        *turn.span,
        [Token(item.content, *item.span) for item in turn.items or () if item.content],
        turn.participant_role or turn.participant_id,
        final=not turn.is_partial,
    )


def read(message: dict[str, Any], state: FeedState) -> list[Phrase]:
    if (turns := _call_turns(message)) is not None:
        return in_time_order([_call_phrase(turn) for turn in convert(flatten_keys(turns), list[_CallTurn])])
    message = flatten_keys(message)
    if "transcript" not in message:
        # Batch jobs write their times as strings.
        items = convert(message, _Batch, strict=False).results.items
        tokens = [
            Token(
                best.content or "", item.start_time, item.end_time, item.speaker_label or item.channel_label
            )
            for item in items
            for best in item.alternatives[:1]
        ]
        return in_time_order(from_tokens(tokens))
    return [
        Phrase(
            best.transcript,
            result.start_time,
            result.end_time,
            [
                Token(item.content, item.start_time, item.end_time, item.speaker)
                for item in best.items or ()
                if item.content
            ],
            final=not result.is_partial,
            channel=result.channel_id or "",
        )
        for result in convert(message, _Event).transcript.results
        for best in result.alternatives[:1]
    ]
