"""The grammar of timed text: stamps, names and speech, in any order, on one line or several.

Much that looks like a stamp or a name is speech ("10:30 suits me"). So each is judged by what the file
repeats: a form of stamp counts if it recurs and its times run forwards, and the place beside the stamps
holds names if it mostly does.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Literal, NamedTuple

from segue.schemas.read.frame import is_about_the_file, is_notice
from segue.schemas.read.labels import MAX_NAME_CHARACTERS, MAX_NAMES, is_role, looks_like_name, may_be_name
from segue.schemas.read.parts import Line, Part
from segue.schemas.read.sentences import ends_sentence
from segue.schemas.read.stamps import Stamp, echo_length, find_stamps

OVERLAP = 30.0
"""Speakers who overlap put stamps out of order by less than this."""
NEARBY = 180.0
_SLOW_CHARACTERS_A_SECOND = 8

_DIGIT = re.compile(r"\d")
_AFTER_STAMP = re.compile(r"\s?(?:[:|•·]|[-–—](?!\S))?\s?")
_BEFORE_STAMP = " \t:：|•·@,-–—"

Place = Literal["alone", "opening", "after name", "inner", "closing"]


class Form(NamedTuple):
    place: Place
    kind: str
    plain: bool
    """Nothing sets it apart from a time that someone speaks of."""
    bracketed: bool


class _Candidate(NamedTuple):
    row: int
    stamp: Stamp
    form: Form
    name: str


@dataclass(slots=True)
class _Tally:
    count: int = 0
    steps_back: int = 0
    latest: float = 0.0


@dataclass(slots=True)
class Layout:
    """What is known so far of one file's layout. Each call to `parts` adds to it."""

    stamps: int = 0
    names_by_stamps: bool = False
    known_names: set[str] = field(default_factory=set)
    _lines: int = 0
    _latest: float | None = None
    _forms: dict[Form, _Tally] = field(default_factory=dict)
    _turn_stamps: int = 0
    _named_stamps: int = 0
    _beside: dict[str, Counter[str]] = field(
        default_factory=lambda: {"above": Counter(), "below": Counter(), "alone": Counter()}
    )

    def parts(self, lines: Sequence[Line]) -> list[Part]:
        """Lines, cut into stamps, names and speech. A name before a colon is still in its speech."""
        self._lines += len(lines)
        stamps = self._stamps(list(_candidates(lines)))
        self.stamps += len(stamps)
        self._turn_stamps += sum(found.form.place != "inner" for found in stamps)
        self._named_stamps += sum(found.form.place == "after name" for found in stamps)
        closing = sum(tally.count for form, tally in self._forms.items() if form.place == "closing")
        parts = list(_cut(lines, stamps, closing * 4 > self.stamps * 3))
        if len(stamps) == self.stamps and _stamps_stand_below(parts):
            parts[::2], parts[1::2] = parts[1::2], parts[::2]
        self._mark_names(parts)
        return parts

    def may_open_turn(self, line: Line) -> bool:
        """Whether a line's meaning depends on the next: it may be a name, or a stamp with one to come."""
        text = line.text
        if text in self.known_names or looks_like_name(text) or (self.names_by_stamps and may_be_name(text)):
            return True
        stamp = next(find_stamps(text[:200]), None)
        if stamp is None:
            return text.isdigit()
        rest = text[stamp.right :].strip(_BEFORE_STAMP)
        return not rest or _is_full_name(rest) or rest in self.known_names

    def _stamps(self, candidates: list[_Candidate]) -> list[_Candidate]:
        if not self.stamps and len(candidates) > 2:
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

    def _is_stamp(self, found: _Candidate, usual: bool, upcoming: float | None) -> bool:
        time, form, latest = found.stamp.start, found.form, self._latest
        in_order = (latest is None or time >= latest - OVERLAP) and (
            upcoming is None or time <= upcoming + OVERLAP
        )
        if usual:
            # Where the neighbours disagree with each other too, the clock has started again.
            between = latest is not None and upcoming is not None and latest <= upcoming
            return not form.plain or in_order or not between or looks_like_name(found.name)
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

    def _mark_names(self, parts: list[Part]) -> None:
        places = {"above": list(_above(parts)), "below": list(_below(parts)), "alone": list(_alone(parts))}
        for place, found in places.items():
            counts = self._beside[place]
            counts.update(part.text for part in found if part.text in counts or len(counts) < MAX_NAMES)
        scores = {place: _name_score(self._beside[place]) for place in ("above", "below")}
        best = max(scores, key=lambda place: scores[place])
        if self._named_stamps * 2 >= self._turn_stamps > 0:
            self.names_by_stamps = True
            names = [part for part in parts if part.by_stamp]
        elif scores[best] * 2 > self._turn_stamps > 0 and (scores[best] > 1 or self._turn_stamps == 1):
            self.names_by_stamps = True
            names = places[best]
        else:
            # Some tools name the speaker only where it changes.
            counts = self._beside[best]
            names = [part for part in places[best] if counts[part.text] > 1 and _is_full_name(part.text)]
        names += [part for part in parts if part.by_stamp and _is_full_name(part.text)]
        names += self._names_on_own_lines(places["alone"])
        for part in names:
            part.kind, part.text = "name", part.text.rstrip(" :")
            if len(self.known_names) < MAX_NAMES:
                self.known_names.add(part.text)
        for part in parts:
            if part.kind == "speech" and part.text in self.known_names and (part.whole_line or part.by_stamp):
                part.kind = "name"

    def _names_on_own_lines(self, found: list[Part]) -> list[Part]:
        counts = self._beside["alone"]
        recurring = [count for name, count in counts.items() if count > 1 and looks_like_name(name)]
        if self.names_by_stamps or len(recurring) < 2 or sum(recurring) * 6 < self._lines:
            return []
        return [part for part in found if looks_like_name(part.text) or counts[part.text] > 1]


def _enough(form: Form, tally: _Tally, share: float) -> bool:
    if form.place in ("inner", "closing"):
        return share > 0.6 or (form.bracketed and tally.count > 2 and share >= 0.03)
    if form.place == "opening":
        return share > 0.6 or (tally.count > 2 and share >= 0.05 and form.kind != "spoken")
    return share >= 0.25 or (tally.count > 2 and share >= 0.03)


def _candidates(lines: Sequence[Line]) -> Iterator[_Candidate]:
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
            last = len(text) - stamp.right < 3 and not text[stamp.right :].strip(_BEFORE_STAMP)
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
            yield _Candidate(row, stamp, Form(place, stamp.kind, not marked, bool(stamp.bracket)), name)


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
    name = " ".join(name.strip(_BEFORE_STAMP).split())
    if name.startswith("[") and name.count("[") == 1 and (name.endswith("]") or "]" not in name):
        return name.strip("[] ")
    return name


def _cut(lines: Sequence[Line], stamps: list[_Candidate], stamps_close_lines: bool) -> Iterator[Part]:
    by_row: dict[int, list[_Candidate]] = {}
    for found in stamps:
        by_row.setdefault(found.row, []).append(found)
    for row, line in enumerate(lines):
        text = line.text
        if row not in by_row:
            ranges = [found for found in by_row.get(row + 1, ()) if found.stamp.end is not None]
            # Subtitles number their cues.
            if text and not (ranges and text.isdigit() and line.after_gap):
                yield Part("speech", text, line, whole_line=True)
            continue
        position = 0
        for found in by_row[row]:
            stamp = found.stamp
            before = found.name or text[position : stamp.left].strip()
            parts = [Part("speech", before, line, by_stamp=bool(found.name))] if before else []
            parts.append(Part("stamp", "", line, stamp, inner=found.form.place == "inner"))
            reverse = stamps_close_lines and found.form.place == "closing" and stamp.bracket != "#"
            yield from parts[::-1] if reverse else parts
            after = _AFTER_STAMP.match(
                text, stamp.right + (bool(found.name) and text.startswith("]", stamp.right))
            )
            position = after.end() if after else stamp.right
        if rest := text[position:].strip():
            yield Part("speech", rest, line)


def _stamps_stand_below(parts: list[Part]) -> bool:
    kinds = [part.kind for part in parts]
    return (
        len(parts) > 2 and kinds == ["speech", "stamp"] * (len(parts) // 2) and ends_sentence(parts[0].text)
    )


def _is_bare_name(part: Part) -> bool:
    return part.kind == "speech" and may_be_name(part.text.rstrip(" :"))


def _above(parts: list[Part]) -> Iterator[Part]:
    """What may be a name before a stamp. A stamp's only speech is not the next one's name."""
    for index in range(1, len(parts)):
        name = parts[index - 1]
        free = name.by_stamp or (name.whole_line and (index < 2 or parts[index - 2].kind != "stamp"))
        if free and parts[index].kind == "stamp" and not parts[index].inner and _is_bare_name(name):
            yield name


def _below(parts: list[Part]) -> Iterator[Part]:
    for stamp, name, speech in zip(parts, parts[1:], parts[2:], strict=False):
        if stamp.kind == "stamp" and speech.kind == "speech" and not speech.by_stamp and _is_bare_name(name):
            yield name


def _alone(parts: list[Part]) -> Iterator[Part]:
    for name, speech in pairwise(parts):
        if name.whole_line and speech.kind == "speech" and _is_bare_name(name):
            yield name


def _name_score(counts: Counter[str]) -> int:
    """How many of the texts in some place are names. Where a third surely are, the others are too."""
    sure = sum(
        count
        for name, count in counts.items()
        if count > 1 or name.endswith(":") or is_role(name) or (looks_like_name(name) and not name.isupper())
    )
    return counts.total() if sure * 3 >= counts.total() else sure


def _is_full_name(name: str) -> bool:
    return is_role(name) or (" " in name and looks_like_name(name) and not name.isupper())
