"""Speech under other tools' names for its fields: a table's rows, or JSON with a `start_time`, say."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from statistics import median
from typing import Any

from segue.schemas.decode import EVENT_TYPES
from segue.schemas.errors import BadEvent
from segue.schemas.inputs import InputEvent
from segue.schemas.read.damage import Damage
from segue.schemas.read.fields import fields_of, is_final, is_time, read_record
from segue.schemas.read.labels import Names
from segue.schemas.read.source import unescaped
from segue.schemas.read.stamps import parse_time, programme_start
from segue.schemas.read.turns import Turns, fit_between_stamps, lead_up_to_first_stamp

# Producers add fields of these names to Segue's own events, with other meanings.
_VAGUE = re.compile("time|timestamp|offset|from|to|in|out|length|name|role|user|author|voice")
_SURELY_TEXT = re.compile("(?i)text|transcript(?:ion)?|utterance|dialog(?:ue)?|speech")
_LISTS = (
    "segments utterances sentences transcript transcripts paragraphs entries captions subtitles snippets cues"
)
_WRAPPERS = (
    *_LISTS.split(),
    "lines",
    "items",
    "results",
    "result",
    "data",
    "content",
    "transcription",
    "turns",
)
# No one speaks slower than this, in seconds a word; times that say so are in milliseconds.
_SLOWEST_WORD = 25.0
_TIMECODE = re.compile(r"\d+(?:[:;]\d\d){3}")


def is_record(value: Any) -> bool:
    """Whether a JSON value is a line of speech. Much else has a `body`, but no time to go with it."""
    if not isinstance(value, dict):
        return False
    fields = fields_of(tuple(value))
    if "text" not in fields or not isinstance(value[fields["text"].key], str | None):
        return False
    spoken = "speaker" in fields and "speaker" in fields["speaker"].key.lower()
    timed = "start" in fields and is_time(value[fields["start"].key], fields["start"])
    return _SURELY_TEXT.fullmatch(fields["text"].key) is not None or spoken or timed or "final" in fields


def find_records(value: Any, depth: int = 3) -> list[Any] | None:
    """The list of lines that a JSON document holds, if any."""
    if isinstance(value, list):
        return value if value and is_record(value[0]) else None
    if isinstance(value, dict) and depth:
        inner = {key.lower(): found for key, found in value.items() if isinstance(found, list | dict)}
        for key in _WRAPPERS:
            if (records := find_records(inner.get(key), depth - 1)) is not None:
                return records
    return None


def is_foreign(record: dict[str, Any]) -> bool:
    """Whether a line of speech would be misread as Segue's own event, or as one of Whisper's segments."""
    if "stream" in record or record.get("type") in EVENT_TYPES:
        return False
    fields, start = fields_of(tuple(record)), record.get("start")
    if isinstance(record.get("words"), list) and isinstance(start, int | float):
        return False
    return (
        fields["text"].key != "text"
        or (
            "start" in fields
            and not isinstance(start, int | float)
            and is_time(record[fields["start"].key], fields["start"])
        )
        or ("duration" in fields and "start" in fields and "end" not in record)
        or (
            "speaker" in fields
            and fields["speaker"].key.lower().startswith("speaker")
            and not isinstance(record.get("speaker", {}), str | int | None)
        )
        # AssemblyAI's, in milliseconds.
        or ("confidence" in record and type(start) is int and type(record.get("end")) is int)
    )


def with_own_names(message: dict[str, Any]) -> dict[str, Any]:
    """One message, with what it says under other names added under Segue's. It counts in seconds."""
    own = "text" in message and "duration" not in message
    row = {
        key: value
        for key, value in message.items()
        if not own or not _VAGUE.fullmatch(key) or _is_clock(value)
    }
    fields = fields_of(tuple(row))
    added: dict[str, Any] = {} if is_final(row) or "final" in message else {"final": False}
    if "final" in fields and fields["final"].key != "final" and message.get("type") not in EVENT_TYPES:
        added["type"] = "utterance"
    try:
        record = read_record(row)
    except BadEvent:
        return message | added
    for name, value in record._asdict().items():
        given = message.get(name)
        if value not in (None, "") and (
            given is None or isinstance(given, dict) or (name in ("start", "end") and _is_clock(given))
        ):
            added[name] = value
    return message | added


def _is_clock(value: Any) -> bool:
    return isinstance(value, str) and parse_time(value) is not None


def record_events(
    rows: Sequence[tuple[int | None, Any]], stream: str, damage: Damage, per_second: float | None = None
) -> list[InputEvent]:
    """The events of a whole file's rows, each with the number of its line if that is known."""
    rows = [
        (line, row) for line, row in rows if not isinstance(row, dict) or is_final(row) or row is rows[-1][1]
    ]
    per_second = per_second or _unit(row for _, row in rows)
    records = []
    for number, (line, row) in enumerate(rows, 1):
        try:
            records.append(read_record(row if isinstance(row, dict) else {}, per_second))
        except BadEvent as error:
            damage.note(error if line else f"entry {number}: {error}", line)
            # Only its time may be bad, and its speech is then worth keeping.
            fields = fields_of(tuple(row)) if is_record(row) or line else {}
            with suppress(BadEvent):
                kept = (fields[role].key for role in ("text", "speaker") if role in fields)
                records.append(read_record({key: row[key] for key in kept}))
    starts = [record.start for record in records if record.start is not None]
    if len(starts) == len(records):
        records.sort(key=lambda record: record.start or 0.0)
    timecode = any(
        isinstance(cell, str) and _TIMECODE.fullmatch(cell) for _, row in rows[:1] for cell in row.values()
    )
    origin = programme_start(min(starts)) if starts and timecode else 0.0
    named = any(record.speaker is not None for record in records)
    texts = [" ".join(unescaped(record.text).split()) for record in records]
    names = Names()
    names.learn(() if named else texts)
    turns = Turns(stream, names)
    for index, (record, text) in enumerate(zip(records, texts, strict=True)):
        start, end = (None if time is None else max(0.0, time - origin) for time in record[1:3])
        following = records[index + 1].start if index + 1 < len(records) else None
        if not named and start is not None and end is not None and following is not None:
            # A caption stays on the screen while the next is spoken.
            end = min(end, following - origin) if following - origin > start else end
        if record.speaker is not None:
            turns.speaker = record.speaker
        turns.add(text, start, end, named=named)
    events = turns.take()
    fit_between_stamps(events)
    lead_up_to_first_stamp(events, titles=False)
    return events


def _unit(rows: Iterable[Any]) -> float:
    """Tools count in seconds or in milliseconds under the same names, so only the pace of speech tells."""
    paces, before = [], None
    for row in rows:
        fields = fields_of(tuple(row)) if isinstance(row, dict) else {}
        if "start" not in fields or fields["start"].per_second or ":" in str(row[fields["start"].key]):
            continue
        try:
            record = read_record(row)
        except BadEvent:
            continue
        if record.start is not None and record.end is not None:
            paces.append(
                (record.end - record.start) / max(1, len(record.text.split()), len(record.text) // 8)
            )
        elif before is not None and before.start is not None and record.start is not None:
            paces.append(
                (record.start - before.start) / max(1, len(before.text.split()), len(before.text) // 8)
            )
        before = record
    return 1000.0 if paces and median(paces) > _SLOWEST_WORD else 1.0
