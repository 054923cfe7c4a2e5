"""Speech under other tools' names for its fields: a table's rows, or JSON with a `start_time`, say."""

import html
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from statistics import median
from typing import Any, NamedTuple

from segue.schemas.decode import EVENT_TYPES
from segue.schemas.errors import BadEvent
from segue.schemas.inputs import InputEvent
from segue.schemas.read.damage import Damage
from segue.schemas.read.labels import Names
from segue.schemas.read.source import printable
from segue.schemas.read.stamps import find_stamps, parse_time, programme_start
from segue.schemas.read.turns import Turns, fit_between_stamps, lead_up_to_first_stamp

# Each role's names, the likeliest first, in lower case and with nothing but their letters.
_NAMES = {
    "text": "text body transcript transcription content utterance sentence caption subtitle dialogue dialog"
    " speech rawtext transcripttext spokentext texte texto words word line message",
    "start": "start starttime begin begintime starttimestamp starttimecode startoffset startat from in tcin"
    " timecodein intime timein timestamp timecode time offset tc",
    "end": "end endtime endtimestamp endtimecode endoffset endat stop stoptime finish to out tcout"
    " timecodeout outtime timeout",
    "duration": "duration dur length",
    "speaker": "speakername speaker speakerlabel speakerid participantname participant character spk who"
    " talker voice author name role user",
    "final": "isfinal final",
    "partial": "ispartial",
}
# Producers add fields of these names to Segue's own events, with other meanings.
_VAGUE = re.compile("time|timestamp|offset|from|to|in|out|length|name|role|user|author|voice")
_SURELY_TEXT = re.compile("(?i)text|transcript(?:ion)?|utterance|dialog(?:ue)?|speech")
_ROLES = {name: (role, rank) for role, names in _NAMES.items() for rank, name in enumerate(names.split())}
_UNIT = re.compile(r"(.+?)(?:in)?(?:(ms|msec|millis|milliseconds)|s|secs?|seconds|hhmmss\w*|mmss)")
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
_LATEST = 1e10
_TIMECODE = re.compile(r"\d+(?:[:;]\d\d){3}")


class Field(NamedTuple):
    key: str
    per_second: float | None
    """The unit, where the name gives it."""


class Record(NamedTuple):
    text: str
    start: float | None
    end: float | None
    speaker: str | int | None


@lru_cache(maxsize=256)
def fields_of(keys: tuple[str, ...]) -> dict[str, Field]:
    """The key that plays each role."""
    found = []
    for key in keys:
        name, per_second = re.sub(r"[^a-z]", "", key[:60].lower()), None
        if name not in _ROLES and (unit := _UNIT.fullmatch(name)):
            name, per_second = unit[1], 1000.0 if unit[2] else 1.0
        if name in _ROLES and (per_second is None or _ROLES[name][0] in ("start", "end", "duration")):
            found.append((*_ROLES[name], Field(key, per_second)))
    return {role: field for role, _, field in sorted(found, key=lambda one: -one[1])}


def is_record(value: Any) -> bool:
    """Whether a JSON value is a line of speech. Much else has a `body`, but no time to go with it."""
    if not isinstance(value, dict):
        return False
    fields = fields_of(tuple(value))
    if "text" not in fields or not isinstance(value[fields["text"].key], str | None):
        return False
    spoken = "speaker" in fields and "speaker" in fields["speaker"].key.lower()
    timed = "start" in fields and _is_time(value[fields["start"].key], fields["start"])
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
            and _is_time(record[fields["start"].key], fields["start"])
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


def read_record(row: Mapping[str, Any], per_second: float = 1.0) -> Record:
    fields = fields_of(tuple(row))
    text = row[fields["text"].key] or "" if "text" in fields else None
    if not isinstance(text, str):
        raise BadEvent("a line has no `text`")
    start, end, duration = (
        _seconds(row[fields[role].key], fields[role], per_second) if role in fields else None
        for role in ("start", "end", "duration")
    )
    if end is None and start is not None:
        if duration is not None:
            end = round(min(start + duration, _LATEST), 3)
        elif isinstance(cell := row[fields["start"].key], str):
            end = next((stamp.end for stamp in find_stamps(cell)), None)
    speaker = _speaker(row[fields["speaker"].key]) if "speaker" in fields else None
    return Record(text, start, None if end is None else max(end, start or 0.0), speaker)


def is_final(row: Mapping[str, Any]) -> bool:
    fields = fields_of(tuple(row))
    flags = {role: str(row[fields[role].key]).lower() for role in ("final", "partial") if role in fields}
    return flags.get("final") not in ("false", "0") and flags.get("partial") not in ("true", "1")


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
    texts = [" ".join(printable(html.unescape(record.text)).split()) for record in records]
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


def _is_time(value: Any, field: Field) -> bool:
    try:
        return _seconds(value, field, 1.0) is not None
    except BadEvent:
        return False


def _seconds(value: Any, field: Field, per_second: float) -> float | None:
    if value is None or (isinstance(value, str) and not value.strip()):
        return None
    seconds: float | None = None
    if isinstance(value, str):
        value = value.strip()
        try:
            value = float(value.replace(",", "."))
        except ValueError:
            seconds = parse_time(value)
            if seconds is None:
                seconds = next((stamp.start for stamp in find_stamps(value[:100]) if not stamp.left), None)
    if isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < 1e15:
        seconds = value / (field.per_second or per_second)
    if seconds is None or not math.isfinite(seconds) or not -60 < seconds <= _LATEST:
        raise BadEvent(f"`{field.key:.40}` is no time: give seconds, or a clock reading such as 00:01:02.5")
    return round(max(0.0, seconds), 3)


def _speaker(value: Any) -> str | int | None:
    if isinstance(value, dict):
        value = next(
            (value[key] for key in ("name", "display_name", "label", "id") if value.get(key) is not None),
            None,
        )
    if isinstance(value, str):
        return " ".join(printable(value).split())[:200] or None
    return value if type(value) is int and abs(value) < 2**63 else None
