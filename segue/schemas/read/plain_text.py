"""Plain text, timed or not, as input events."""

import re

from segue.schemas.inputs import InputEvent
from segue.schemas.read.frame import (
    LONGEST_TITLE,
    is_about_the_file,
    speech_in_header,
    without_footer,
    without_notices,
)
from segue.schemas.read.labels import Names, looks_like_name
from segue.schemas.read.layout import Layout
from segue.schemas.read.parts import Line, Part, read_lines
from segue.schemas.read.sentences import ends_sentence
from segue.schemas.read.stamps import Stamp
from segue.schemas.read.turns import Turns, fit_between_stamps, lead_up_to_first_stamp

HOUR = 3600.0
# A first stamp as late as this is the time of day: no transcript starts so far into its recording.
EARLIEST_TIME_OF_DAY = 5 * HOUR
_MAX_HELD_LINES = 4
_INNER_STOP = re.compile(r"[.?!](?:\s|$)|[。？！]")


class TextReader:
    """Reads one stream's text: all at once, or as it comes, by the layout of what has come so far."""

    def __init__(self, stream: str) -> None:
        self._stream = stream
        self._layout = Layout()
        self._names = Names()
        self._turns = Turns(stream, self._names)
        self._held: list[Line] = []
        self._after_gap = True
        self._begun = False
        self._punctuated = False
        self._span: tuple[float | None, float | None] = (None, None)
        self._origin: float | None = None
        self._of_day = False
        self._latest = 0.0

    def read(self, text: str, last: bool = True) -> list[InputEvent]:
        """The events of some whole lines. Unless they are the `last`, a closing name or stamp has to wait."""
        lines = self._lines(text, last)
        found = self._layout.parts(lines)
        parts = without_notices(found)
        if last and self._layout.stamps.count > 1:
            parts = without_footer(parts)
        header = self._header(parts) if not self._begun else 0
        self._learn_names(parts[header:])
        spoken = speech_in_header(parts[:header], bool(header) and _has_dropped_lines(found, parts[header]))
        for part in spoken:
            self._say(part.text, named=True)
        for part in parts[header:]:
            self._read_part(part)
        events = self._turns.take()
        fit_between_stamps(events)
        if not self._begun and (self._layout.stamps.count > 1 or (header and parts[header].kind != "speech")):
            titles = bool(spoken) and sum(len(part.text.split()) for part in spoken) <= LONGEST_TITLE
            lead_up_to_first_stamp(events, titles and parts[header].kind != "speech")
        self._begun = self._begun or bool(events)
        return events

    def _lines(self, text: str, last: bool) -> list[Line]:
        lines = self._held + list(read_lines(text, self._after_gap))
        self._after_gap = not text.removesuffix("\n").rpartition("\n")[2].strip()
        ready = len(lines)
        while not last and ready > max(0, len(lines) - _MAX_HELD_LINES):
            if not self._layout.may_open_turn(lines[ready - 1]):
                break
            ready -= 1
        self._held = lines[ready:]
        return lines[:ready]

    def _header(self, parts: list[Part]) -> int:
        """How many parts stand above the first turn."""
        first = next((index for index, part in enumerate(parts) if part.kind != "speech"), len(parts))
        names = Names()
        names.learn(part.text for part in parts[:2000] if part.kind == "speech")
        for index, part in enumerate(parts[:first]):
            name, speech = names.split(part.text)
            if name is None or is_about_the_file(name):
                continue
            if names.recurs(name) or ends_sentence(speech) or (first == len(parts) and looks_like_name(name)):
                return index
        if first == len(parts):
            return 0
        # Text on the first stamp's own line runs up to it, and is no title.
        return first - (first > 0 and parts[first - 1].line is parts[first].line)

    def _learn_names(self, parts: list[Part]) -> None:
        if not self._layout.names_by_stamps:
            self._names.learn(part.text for part in parts if part.kind == "speech")
            if self._names.doubts(self._turns.speaker):
                self._turns.speaker = None

    def _read_part(self, part: Part) -> None:
        if part.stamp is not None:
            self._span = self._times(part.stamp, part.line)
        elif part.kind == "name":
            self._turns.speaker = part.text
        else:
            self._say(part.text, named=self._layout.names_by_stamps)

    def _say(self, text: str, named: bool) -> None:
        self._punctuated = self._punctuated or _INNER_STOP.search(text) is not None
        # Where there is no punctuation, line ends are the only sign of where utterances start.
        if self._turns.add(text, *self._span, whole=None if self._punctuated else True, named=named):
            self._span = (None, None)

    def _times(self, stamp: Stamp, line: Line) -> tuple[float, float | None]:
        """A stamp's span from the start of the recording, which for the time of day is the first stamp."""
        if self._origin is None:
            saved_by_zoom = line.text.startswith("[") and stamp.left > 0 and not stamp.bracket
            earliest = HOUR if saved_by_zoom else EARLIEST_TIME_OF_DAY
            self._of_day = stamp.of_day or (stamp.kind == "clock" and stamp.start >= earliest)
            self._origin = stamp.start if self._of_day else 0.0
        if self._of_day and stamp.start - self._origin < self._latest - 6 * HOUR:
            # Past midnight, or past noon on a twelve-hour clock.
            self._origin -= round((self._latest - stamp.start + self._origin) / (12 * HOUR)) * 12 * HOUR
        self._latest = start = max(0.0, stamp.start - self._origin)
        return start, None if stamp.end is None else stamp.end - self._origin


def _has_dropped_lines(found: list[Part], first_turn: Part) -> bool:
    above = found[: next(index for index, part in enumerate(found) if part is first_turn)]
    return len(without_notices(above)) < len(above)
