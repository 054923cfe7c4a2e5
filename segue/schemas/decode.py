"""Segue's own input events, from JSON."""

from typing import Any

import msgspec

from segue.schemas.errors import BadEvent
from segue.schemas.inputs import InputEvent, Utterance

UNREADABLE = (msgspec.DecodeError, UnicodeError, RecursionError)
EVENT_TYPES = ("utterance", "word", "start", "break", "speaker", "tick", "end")

_utterance = msgspec.json.Decoder(Utterance).decode
_tagged = msgspec.json.Decoder(InputEvent).decode


def decode_usual(payload: bytes) -> InputEvent:
    """Read a well-formed event in one pass. It raises one of `UNREADABLE` for all else."""
    event: InputEvent = _tagged(payload) if payload.find(b'"type"') >= 0 else _utterance(payload)
    return event


def parse_json(payload: bytes | str) -> Any:
    try:
        return msgspec.json.decode(payload)
    except RecursionError as error:
        raise BadEvent("the JSON is nested too deeply") from error
    except UnicodeError as error:
        raise BadEvent("the JSON is not UTF-8") from error
    except msgspec.DecodeError as error:
        raise BadEvent(str(error)) from error


def convert_event(message: Any) -> InputEvent:
    """Read one event from parsed JSON."""
    if isinstance(message, dict) and message.get("type") is None:
        message = message | {"type": "utterance"}
    try:
        event: InputEvent = msgspec.convert(message, InputEvent)
    except msgspec.ValidationError as error:
        raise BadEvent(str(error)) from error
    return event


def decode_event(payload: bytes | str) -> InputEvent:
    """Read one event. The error names the field; the caller adds the line or offset."""
    try:
        return decode_usual(payload.encode() if isinstance(payload, str) else payload)
    except UNREADABLE:
        return convert_event(parse_json(payload))


def encode_event(event: InputEvent) -> bytes:
    """One event as JSON, with its `type` and `stream` first and its defaults left out."""
    fields = msgspec.to_builtins(event)
    return msgspec.json.encode({key: fields[key] for key in ("type", "stream") if key in fields} | fields)
