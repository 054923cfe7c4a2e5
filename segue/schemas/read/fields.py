"""The usual names of a line's fields, in tables and in other tools' JSON, and the values under them."""

import math
import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, NamedTuple

from segue.schemas.errors import BadEvent
from segue.schemas.read.source import printable
from segue.schemas.read.stamps import find_stamps, parse_time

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
_ROLES = {name: (role, rank) for role, names in _NAMES.items() for rank, name in enumerate(names.split())}
_UNIT = re.compile(r"(.+?)(?:in)?(?:(ms|msec|millis|milliseconds)|s|secs?|seconds|hhmmss\w*|mmss)")
_LATEST = 1e10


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


def is_time(value: Any, field: Field) -> bool:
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
