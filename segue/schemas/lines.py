"""A stream's transcript, as the outputs' offsets count it."""

from bisect import bisect_right
from operator import attrgetter

from msgspec import Struct
from msgspec.structs import replace

from segue.schemas.words import close_up, split_words

_offset = attrgetter("offset")


class Line(Struct, tag="line", frozen=True, gc=False):
    """Speech that counts. Most lines follow the one before; `splice` also places late and corrected ones."""

    stream: str
    session: str
    offset: int
    start: float | None
    end: float | None
    speaker: str | int | None
    text: str
    words: int
    """The offsets that it takes up. A late correction takes those of the old text, whatever its length."""
    replaces: int = 0
    """How many offsets it takes the place of."""


def splice(lines: list[Line], line: Line) -> None:
    """Put a line into one session's transcript, which may lack its beginning."""
    if not lines or line.offset >= lines[-1].offset + lines[-1].words:
        lines.append(line)
    elif line.offset + line.replaces >= lines[0].offset:
        first, end = _cut_at(lines, line.offset), _cut_at(lines, line.offset + line.replaces)
        if growth := line.words - line.replaces:
            lines[end:] = [replace(later, offset=later.offset + growth) for later in lines[end:]]
        lines[first:end] = [line] if line.words else []


def _cut_at(lines: list[Line], offset: int) -> int:
    """The place of the line that starts at `offset`, after splitting one that runs across it."""
    place = bisect_right(lines, offset, key=_offset)
    if not place:
        return 0
    line = lines[place - 1]
    before = offset - line.offset
    if not before:
        return place - 1
    if before < line.words:
        words = split_words(line.text)
        time = line.start
        if time is not None and line.end is not None:
            time += (line.end - time) * before / line.words
        head, tail = (close_up(" ".join(part)) for part in (words[:before], words[before:]))
        lines[place - 1 : place] = [
            replace(line, end=time, text=head, words=before),
            replace(line, offset=offset, start=time, text=tail, words=line.words - before),
        ]
    return place
