"""Tells a file's stamps from the times that its speakers mention ("10:30 suits me").

A form of stamp counts if it recurs and its times run forwards. A rare one counts if it fits between those.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from segue.schemas.read.frame import is_about_the_file, is_notice
from segue.schemas.read.labels import MAX_NAME_CHARACTERS, looks_like_name, may_be_name
from segue.schemas.read.parts import Line
from segue.schemas.read.sentences import ends_sentence
from segue.schemas.read.stamps import Stamp, echo_length, find_stamps

OVERLAP = 30.0
"""Speakers who overlap put stamps out of order by less than this."""
NEARBY = 180.0
_SLOW_CHARACTERS_A_SECOND = 8

_DIGIT = re.compile(r"\d")
AROUND_STAMP = " \t:：|•·@,-–—"

Place = Literal["alone", "opening", "after name", "inner", "closing"]


class Form(NamedTuple):
    place: Place
    kind: str
    plain: bool
    """Nothing sets it apart from a time that someone speaks of."""
    bracketed: bool


class Found(NamedTuple):
    row: int
    stamp: Stamp
    form: Form
    name: str


@dataclass(slots=True)
class _Tally:
    count: int = 0
    steps_back: int = 0
    latest: float = 0.0


class StampFinder:
    """Learns the forms of one file's stamps, as its lines come."""

    def __init__(self) -> None:
        self.count = 0
        self._lines = 0
        self._latest: float | None = None
        self._forms: dict[Form, _Tally] = {}

    @property
    def close_lines(self) -> bool:
        """Whether stamps stand after the speech that they time."""
        return (
            sum(tally.count for form, tally in self._forms.items() if form.place == "closing") * 4
            > self.count * 3
        )

    def find(self, lines: Sequence[Line]) -> list[Found]:
        """The stamps of the next lines. It takes off a line that only says the stamp above it again."""
        self._lines += len(lines)
        candidates = list(_candidates(lines))
        if not self.count and len(candidates) > 2 and candidates[0].form.place != "opening":
            # A recording's length, under its title.
            first, *rest = (found.stamp.start for found in candidates)
            if first > rest[0] + OVERLAP and first >= rest[-1] >= rest[0] and first - rest[-1] < 3600:
                candidates = candidates[1:]
        for found in candidates:
            tally = self._forms.setdefault(found.form, _Tally())
            tally.steps_back += found.stamp.start < tally.latest - (0 if tally.count < 4 else OVERLAP)
            tally.count += 1
            tally.latest = found.stamp.start
        usual = self._usual_forms()
        following: list[float | None] = []
        upcoming = None
        for found in reversed(candidates):
            following.append(upcoming)
            upcoming = found.stamp.start if found.form in usual else upcoming
        stamps = []
        for found, upcoming in zip(candidates, reversed(following), strict=True):
            if self._is_stamp(found, found.form in usual, upcoming):
                stamps.append(found)
                self._latest = found.stamp.start
        self.count += len(stamps)
        return stamps

    def _usual_forms(self) -> set[Form]:
        usual = {}
        for form, tally in self._forms.items():
            share = tally.count / self._lines
            if tally.count > 1 and (
                not form.plain or (tally.steps_back * 3 < tally.count and _enough(form, tally, share))
            ):
                usual[form] = tally.count
        most = max(usual.values(), default=0)
        return {form for form, count in usual.items() if count * 4 >= most or (count > 2 and not form.plain)}

    def _is_stamp(self, found: Found, usual: bool, upcoming: float | None) -> bool:
        time, form, latest = found.stamp.start, found.form, self._latest
        in_order = (latest is None or time >= latest - OVERLAP) and (
            upcoming is None or time <= upcoming + OVERLAP
        )
        if usual:
            # Where the neighbours disagree with each other too, the clock has started again.
            between = latest is not None and upcoming is not None and latest <= upcoming
            may_be_said = form.plain or (form.place == "alone" and not (form.bracketed or found.stamp.exact))
            return not may_be_said or in_order or not between or looks_like_name(found.name)
        if not form.plain:
            return (
                in_order
                or bool(found.stamp.bracket and found.stamp.exact)
                or (latest, upcoming) == (None, None)
            )
        if form.place == "after name":
            if not looks_like_name(found.name):
                return False
        elif form.place != "alone" and (form.place != "opening" or form.kind == "spoken"):
            return False
        neighbours = [other for other in (latest, upcoming) if other is not None]
        if not neighbours:
            # The first line of a pipe, which cannot wait for the next.
            return self._lines <= 4 and time < 60 and found.row == (form.place == "alone")
        return (
            form.place != "alone"
            and form.kind != "seconds"
            and in_order
            and min(time, *(abs(time - other) for other in neighbours)) < NEARBY
        )


def _enough(form: Form, tally: _Tally, share: float) -> bool:
    if form.place in ("inner", "closing"):
        return share > 0.6 or (form.bracketed and tally.count > 2 and share >= 0.03)
    if form.place == "opening":
        return share > 0.6 or (tally.count > 2 and share >= 0.05 and form.kind != "spoken")
    return share >= 0.25 or (tally.count > 2 and share >= 0.03)


def _candidates(lines: Sequence[Line]) -> Iterator[Found]:
    lone: Stamp | None = None
    for row, line in enumerate(lines):
        echo = 0 if lone is None else echo_length(line.text, 0, lone.start)
        if not line.text.startswith((" ", "\t", ":"), echo):
            line.text = line.text[echo:]
        lone = None
        text = line.text
        if not _DIGIT.search(text) or is_notice(text):
            continue
        running: float | None = None
        opened, edge = False, 0
        for index, stamp in enumerate(find_stamps(text)):
            last = len(text) - stamp.right < 3 and not text[stamp.right :].strip(AROUND_STAMP)
            marked = bool(stamp.bracket) and (
                stamp.kind != "seconds" or stamp.end is not None or "." in text[stamp.left : stamp.right]
            )
            name = _name_before(text, stamp, last) if index == 0 and stamp.left else ""
            said, edge = (stamp.left - edge) / _SLOW_CHARACTERS_A_SECOND, stamp.right
            place: Place
            if stamp.left == 0:
                place = "alone" if last else "opening"
                marked = marked or stamp.exact or (last and stamp.kind == "clock")
                running = stamp.start
                lone = stamp if last else None
            elif name:
                place = "after name"
                marked = marked or stamp.exact or text[stamp.left - 1] == "\t" or text[0] == "["
                marked = marked and stamp.kind != "spoken"
            elif stamp.kind == "spoken" or (stamp.kind == "seconds" and text[stamp.right - 2] != "s"):
                continue
            elif (
                marked
                or (last and running is None)
                or (running is not None and 0 < stamp.start - running < NEARBY + said)
            ):
                place = "closing" if last and not opened else "inner"
                marked = marked and (stamp.exact or stamp.bracket != "(")
                running = stamp.start
                if place == "closing" and not stamp.bracket and is_about_the_file(text):
                    continue
            else:
                continue
            opened = opened or marked or bool(stamp.bracket) or stamp.left == 0
            yield Found(row, stamp, Form(place, stamp.kind, not marked, bool(stamp.bracket)), name)


def _name_before(text: str, stamp: Stamp, last: bool) -> str:
    if stamp.left > MAX_NAME_CHARACTERS + 6:
        return ""
    name = _bare(text[: stamp.left])
    spoken_of = stamp.kind == "spoken" and not last and not stamp.bracket and ":" in text[: stamp.left]
    number = stamp.kind == "seconds" and not stamp.bracket
    if spoken_of or number or ": " in name or is_about_the_file(name):
        return ""
    set_apart = text[0] == "[" or text[stamp.left - 1] == "\t" or text.startswith(":", stamp.right)
    odd_but_clear = set_apart and (last or not stamp.bracket) and ":" not in name and not ends_sentence(name)
    return name if may_be_name(name) or odd_but_clear else ""


def _bare(name: str) -> str:
    name = " ".join(name.strip(AROUND_STAMP).split())
    if name.startswith("[") and name.count("[") == 1 and (name.endswith("]") or "]" not in name):
        return name.strip("[] ")
    return name
