"""The ways that a time is written: `1:05`, `[00:01:05.5 --> 00:01:09]`, `65.0s`, `1 minute, 5 seconds`."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from segue.schemas.times import parse_stamp

_LONGEST_RANGE = 300.0

# Each unit's seconds, its words for one, and its words for more.
_UNITS = (
    (
        3600,
        "hour|stunde|heure|hora|ora|uur|час|時間|小时|小時|시간",
        "hours|stunden|heures|horas|ore|часа|часов|hrs?(?![a-z])",
    ),
    (
        60,
        "minute|minuto|minuut|минута|分钟|分鐘|分|분",
        "minutes|minuten|minutos|minuti|минуты|минут|mins?(?![a-z])",
    ),
    (
        1,
        "second[eo]?(?![a-z])|second|sekunde|segundo|секунда|秒钟|秒|초",
        "seconds|secondi|secondes|seconden|sekunden|segundos|секунды|секунд|secs?(?![a-z])",
    ),
)
_AND = r"(?:,? ?(?:(?:and|und|et|en|y|e|и) )?)"
_H, _M, _S = (
    rf"\d{{1,5}}(?:\.\d{{1,3}})?(?: ?(?i:{many}|{one})|{letter})"
    for (_, one, many), letter in zip(_UNITS, "hms", strict=True)
)
_SPOKEN = rf"(?:(?:{_H}(?:{_AND}{_M})?|{_M})(?:{_AND}{_S})?|{_S})(?![^\W\d])"
_AMOUNTS = re.compile(
    r"(?i)([\d.]+) ?(?:"
    + "|".join(f"({many}|{one}|{'hms'[n]})" for n, (_, one, many) in enumerate(_UNITS))
    + ")"
)
# Where speech follows with no space, the "s" of "1 secondso we" is the speech's.
_GLUED_ONE = "|".join(rf"((?i:{many.partition('|')[0]})(?![a-z])|(?i:{one}))" for _, one, many in _UNITS)
_GLUED_MANY = "|".join(f"((?i:{many}|{one}))" for _, one, many in _UNITS)
_GLUED_AMOUNTS = (
    re.compile(rf"{_AND}(1) ?(?:{_GLUED_ONE})"),
    re.compile(rf"{_AND}(\d{{1,3}}) ?(?:{_GLUED_MANY})"),
)

CLOCK = (
    r"\d{1,5}:\d{1,2}:\d{1,2}(?:[.,]\d{1,9}|[:;]\d{2,3})?|\d\d(?:;\d\d){3}|\d{1,4}:[0-6]\d(?:[.,]\d{1,9})?"
)
_HALF_OF_DAY = r" ?(?:[AP]\.?M\b\.?|[ap]\.?m\b\.?(?! [^\W\d]))"
_CLOCK = rf"(?:\d{{4}}-\d\d-\d\d[ T])?(?:{CLOCK})(?:Z\b|{_HALF_OF_DAY})?"
_CLOCK_PARTS = re.compile(rf"(\d{{4}}-\d\d-\d\d[ T])?({CLOCK})Z?( ?[AaPp])?")
_SECONDS = r"\d{1,6}(?:\.\d{1,9})?(?: ?s\b)?"
_TO = r"\s?(?:-{1,2}>|=>|[-–—→~,|]|to)\s?|\t"
_STAMP = re.compile(
    r"(?=[\d\[(<{【（#@])(?:(?P<open>[\[(<{【（#])\s?|(?<![\w:.,/$£€-])@?|(?<=[^\W\d]:))(?=\d)"
    rf"(?:(?P<clock>{_CLOCK})(?:(?:{_TO}|\] ?(?:-->|-)? ?\[| (?=\d+:\d\d[:.]\d))(?P<clock_end>{_CLOCK}))?"
    rf"|(?P<spoken>{_SPOKEN})(?:(?:{_TO})(?P<spoken_end>{_SPOKEN}))?"
    rf"|(?P<seconds>{_SECONDS})(?:(?:{_TO}| (?=\d+\.\d+\s))(?P<seconds_end>{_SECONDS})"
    r"|(?=\s?[\])])|(?<=s))(?!\d|:\d))"
    r"(?(open)(?:\s?[\])>}】）]|-\d#|#))"
)
_ANY_TIME = re.compile(rf"({_CLOCK})|({_SPOKEN})")
_BARE_CLOCK = re.compile(CLOCK)

Kind = Literal["clock", "spoken", "seconds"]


class Stamp(NamedTuple):
    """A time, or a range of times, and where it stands in its line."""

    start: float
    end: float | None
    left: int
    right: int
    kind: Kind
    bracket: str
    exact: bool
    """Written as no one would write a time that they speak of: with hours and seconds, or twice over."""
    of_day: bool


def find_stamps(line: str) -> Iterator[Stamp]:
    """All that could be a stamp. Whether it is one, or is part of the speech, depends on the file."""
    position = 0
    while match := _STAMP.search(line, position):
        kind: Kind = "clock" if match["clock"] else "spoken" if match["spoken"] else "seconds"
        first, last = match[kind], match[f"{kind}_end"]
        start, end = _seconds(first, kind), _seconds(last, kind) if last else None
        position = match.end()
        closed = match["open"] or "->" in match[0] or line[position : position + 1] in ("", "\t")
        if end is not None and not closed and not 0 <= end - start <= _LONGEST_RANGE:
            # The speech opens with a time.
            last, end, position = None, None, match.end(kind)
        if kind == "spoken" and first[-1] == "s" and first[:-1].replace(".", "").isdigit():
            kind = "seconds"
        echo = 0 if last else echo_length(line, position, start)
        timed = bool(last) and "." in first and (kind == "clock" or "\t" in match[0] or "s" in first)
        exact = bool(echo) or "->" in match[0] or first.count(":") > 1 or timed
        if (
            kind != "seconds"
            or exact
            or match["open"]
            or "." in first
            or (first[-1] == "s" and not match.start())
        ):
            position += echo
            of_day = kind == "clock" and (first.rstrip(".")[-1] in "MmZ" or first[4:5] == "-")
            end = None if end is None else max(start, end)
            yield Stamp(start, end, match.start(), position, kind, match["open"] or "", exact, of_day)


def echo_length(line: str, position: int, seconds: float) -> int:
    """How much of `line` says the same time again, as web pages do for screen readers."""
    at = position + line.startswith((" ", "\t"), position)
    if clock := _BARE_CLOCK.match(line, at):
        return clock.end() - position if parse_stamp(clock[0]) == seconds else 0
    total, length = 0, 0
    for _ in _UNITS:
        if (amount := _GLUED_AMOUNTS[0].match(line, at) or _GLUED_AMOUNTS[1].match(line, at)) is None:
            break
        total += int(amount[1]) * _UNITS[(amount.lastindex or 2) - 2][0]
        at = amount.end()
        if total == int(seconds):
            length = at - position
    return length


def parse_time(text: str) -> float | None:
    """A clock reading or a spoken time that stands alone, as in a table's cell."""
    match = _ANY_TIME.fullmatch(text.strip("[]() "))
    return None if match is None else _seconds(match[0], "clock" if match[1] else "spoken")


def programme_start(first: float) -> float:
    """Broadcasters start a programme's timecode at 01:00:00:00 or at 10:00:00:00."""
    return next((hour for hour in (3600.0, 36000.0) if hour <= first < hour + 600), 0.0)


def _seconds(text: str, kind: Kind) -> float:
    if kind == "seconds":
        return round(float(text.rstrip("s ")), 3)
    if kind == "spoken":
        amounts = _AMOUNTS.finditer(text)
        return round(sum(float(part[1]) * _UNITS[(part.lastindex or 2) - 2][0] for part in amounts), 3)
    parts = _CLOCK_PARTS.match(text)
    assert parts is not None
    seconds = parse_stamp(parts[2])
    if (parts[1] or parts[3]) and parts[2].count(":") == 1:
        seconds *= 60
    return seconds % 43200 + 43200 * (parts[3][-1] in "Pp") if parts[3] else seconds
