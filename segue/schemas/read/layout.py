"""The grammar of timed text: stamps, names and speech, in any order, on one line or several.

Each is judged by what the file repeats. The place above or below the stamps holds names if it mostly does.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from segue.schemas.read.labels import MAX_NAMES, is_role, looks_like_name, may_be_name
from segue.schemas.read.parts import Line, Part
from segue.schemas.read.sentences import ends_sentence
from segue.schemas.read.stamp_finder import AROUND_STAMP, Found, StampFinder
from segue.schemas.read.stamps import find_stamps

_AFTER_STAMP = re.compile(r"\s?(?:[:|•·]|[-–—](?!\S))?\s?")


@dataclass(slots=True)
class Layout:
    """What is known so far of one file's layout. Each call to `parts` adds to it."""

    stamps: StampFinder = field(default_factory=StampFinder)
    names_by_stamps: bool = False
    known_names: set[str] = field(default_factory=set)
    _lines: int = 0
    _turn_stamps: int = 0
    _named_stamps: int = 0
    _beside: dict[str, Counter[str]] = field(
        default_factory=lambda: {"above": Counter(), "below": Counter(), "alone": Counter()}
    )

    def parts(self, lines: Sequence[Line]) -> list[Part]:
        """Lines, cut into stamps, names and speech. A name before a colon is still in its speech."""
        self._lines += len(lines)
        stamps = self.stamps.find(lines)
        self._turn_stamps += sum(found.form.place != "inner" for found in stamps)
        self._named_stamps += sum(found.form.place == "after name" for found in stamps)
        parts = list(_cut(lines, stamps, self.stamps.close_lines))
        if len(stamps) == self.stamps.count and _stamps_stand_below(parts):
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
        rest = text[stamp.right :].strip(AROUND_STAMP)
        return not rest or _is_full_name(rest) or rest in self.known_names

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
        for part, following in pairwise(parts):
            # A name that has no turn after it is someone saying it.
            opens_turn = part.by_stamp or (part.whole_line and following.kind != "name")
            if part.kind == "speech" and part.text in self.known_names and opens_turn:
                part.kind = "name"

    def _names_on_own_lines(self, found: list[Part]) -> list[Part]:
        counts = self._beside["alone"]
        recurring = [count for name, count in counts.items() if count > 1 and looks_like_name(name)]
        if self.names_by_stamps or len(recurring) < 2 or sum(recurring) * 6 < self._lines:
            return []
        return [part for part in found if looks_like_name(part.text) or counts[part.text] > 1]


def _cut(lines: Sequence[Line], stamps: list[Found], stamps_close_lines: bool) -> Iterator[Part]:
    by_row: dict[int, list[Found]] = {}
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
