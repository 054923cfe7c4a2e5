"""YouTube's own caption formats, as cues: json3, and the XML of srv1, srv2 and srv3."""

from collections.abc import Iterable
from typing import Annotated, Any

import msgspec

from segue.schemas.errors import BadEvent
from segue.schemas.read.captions import Cue, escaped, word_time
from segue.schemas.read.damage import Damage
from segue.schemas.read.source import unescaped

_Milliseconds = Annotated[float, msgspec.Meta(ge=0, le=3e11)]


class _Piece(msgspec.Struct, rename="camel"):
    utf8: str = ""
    t_offset_ms: _Milliseconds = 0.0


class _Event(msgspec.Struct, rename="camel"):
    t_start_ms: _Milliseconds = 0.0
    d_duration_ms: _Milliseconds = 0.0
    segs: list[_Piece] = []


def is_json3(message: dict[str, Any]) -> bool:
    events = message.get("events")
    return isinstance(events, list) and (
        "wireMagic" in message or any(isinstance(event, dict) and "segs" in event for event in events[:20])
    )


def json3_cues(message: dict[str, Any]) -> list[Cue]:
    return _cues(message["events"])


def srv_cues(text: str, damage: Damage) -> list[Cue]:
    from segue.schemas.read.markup import local_name, parse_xml  # Feeds need json3 alone, and start sooner.

    events: list[dict[str, Any]] = []
    for element in parse_xml(text, damage).iter("*"):
        if local_name(element) not in ("p", "text"):
            continue
        pieces = [{"utf8": element.text or ""}]
        for child in element:
            word = "\n" if local_name(child) == "br" else "".join(child.itertext())
            pieces += [{"utf8": word, "tOffsetMs": child.get("t", "0")}, {"utf8": child.tail or ""}]
        # srv1 counts in seconds, and escapes its text twice.
        span = [
            element.get("t") or f"{element.get('start')}e3",
            element.get("d") or f"{element.get('dur', 0)}e3",
        ]
        pieces = [piece | {"utf8": unescaped(piece["utf8"])} for piece in pieces]
        if "t" in element.attrib or "start" in element.attrib:
            events.append({"tStartMs": span[0], "dDurationMs": span[1], "segs": pieces})
    return _cues(events)


def _cues(raw: Iterable[Any]) -> list[Cue]:
    try:
        events = msgspec.convert(raw, list[_Event], strict=False)
    except msgspec.ValidationError as error:
        raise BadEvent(f"YouTube captions: {error}") from error
    events = [event for event in events if any(piece.utf8.strip() for piece in event.segs)]
    cues = []
    for index, event in enumerate(events):
        start = event.t_start_ms
        # A line stays on the screen while the next is spoken.
        later = [after.t_start_ms for after in events[index + 1 : index + 2] if after.t_start_ms > start]
        text = "".join(
            (word_time((start + piece.t_offset_ms) / 1000) if piece.t_offset_ms else "") + escaped(piece.utf8)
            for piece in event.segs
        )
        cues.append(Cue(start / 1000, min([start + event.d_duration_ms, *later]) / 1000, text.split("\n")))
    return cues
