"""Cues of any caption format, as input events: each word once, with its time and its speaker."""

import html
import re
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

from segue.schemas.decode import parse_json
from segue.schemas.errors import BadEvent
from segue.schemas.inputs import InputEvent
from segue.schemas.read.labels import Names, split_speaker, without_dash
from segue.schemas.read.source import printable, unescaped
from segue.schemas.read.stamps import CLOCK
from segue.schemas.read.turns import Turns
from segue.schemas.times import full_stamp, parse_stamp

LATEST = 1e10
_WORD_TIME = re.compile(f"<({CLOCK})>")
_VOICE = re.compile(r"<v(?:\.[^\s<>]*)?\s([^<>]{1,200})>")
_TAG = re.compile(r"<rt>[^<]*</rt>|</?[A-Za-z\d][^<>]*>|\{\\[^{}]*\}")
_HIGHLIGHT = re.compile(r"<(?:u|b|font)\b")
# YouTube joins its rolling cues with others that last 10 ms.
_BLINK = 0.011
_JOINED = 0.5


class Cue(NamedTuple):
    start: float
    end: float
    lines: list[str]
    """In WebVTT's markup, which can hold all that the other formats say of voices and word times."""


def escaped(text: str) -> str:
    return html.escape(text, quote=False)


def voice(name: str | None) -> str:
    return f"<v {escaped(name)[:200]}>" if name else ""


def word_time(seconds: float) -> str:
    return f"<{full_stamp(round(seconds * 1000))}>"


def cue_events(cues: Iterable[Cue], stream: str) -> list[InputEvent]:
    ordered = sorted(cues, key=lambda cue: cue.start)
    if any(not 0 <= time <= LATEST for cue in ordered for time in cue[:2]):
        raise BadEvent("a cue's time is out of range")
    ordered = _without_growth(list(_without_highlights(ordered)))
    if _rolls(ordered):
        ordered = list(_new_lines(ordered))
    voiced = any(_VOICE.search(line) for cue in ordered for line in cue.lines)
    pieces = [(cue, piece, *_voice_and_text(piece.lines[0])) for cue in ordered for piece in _pieces(cue)]
    names = Names()
    if not voiced:
        names.learn(text for cue, piece, _, text in pieces if piece.start == cue.start or ":" in text)
    turns = Turns(stream, names)
    for cue, piece, name, text in pieces:
        # Some tools name the speaker only where it changes; a cue with no voice tag is nobody's.
        if name is not None or (voiced and piece.start == cue.start):
            turns.speaker = name
        whole = None if piece[:2] == cue[:2] else False
        turns.add(without_dash(text), piece.start, piece.end, whole=whole, named=name is not None)
    return turns.take()


def _without_highlights(cues: list[Cue]) -> Iterator[Cue]:
    """Join the cues that show one line again and again, each time with the next word marked."""
    held: Cue | None = None
    marked = -1
    for cue in cues:
        text = " ".join(cue.lines)
        mark = _HIGHLIGHT.search(text)
        place = len(_plain(text[: mark.start()])) if mark else -1
        moves_on = place > marked if mark else marked >= 0
        if held is not None and moves_on and cue.start - held.end < _JOINED and _shown(cue) == _shown(held):
            held, marked = held._replace(end=max(held.end, cue.end)), max(marked, place)
            continue
        if held is not None:
            yield held
        held, marked = cue, place
    if held is not None:
        yield held


def _without_growth(cues: list[Cue]) -> list[Cue]:
    """Join the cues of a line that is shown as it is typed."""
    texts = [" ".join(_shown(cue)) for cue in cues]
    grows = [
        0 < len(before) < len(text) and text.startswith(before) and cue.start - earlier.end < _JOINED
        for (before, text), (earlier, cue) in zip(pairwise(texts), pairwise(cues), strict=True)
    ]
    typed = sum(
        grew and len(a.lines) == len(b.lines) for grew, (a, b) in zip(grows, pairwise(cues), strict=True)
    )
    if (
        typed < 2
        or typed * 2 < len(cues)
        or any(_WORD_TIME.search(line) for cue in cues for line in cue.lines)
    ):
        return cues
    joined = cues[:1]
    for cue, grew in zip(cues[1:], grows, strict=True):
        joined.append(cue._replace(start=joined.pop().start) if grew else cue)
    return joined


def _rolls(cues: list[Cue]) -> bool:
    """Whether cues show the previous cue's last line again, above their own."""
    timed = any(_WORD_TIME.search(line) for cue in cues for line in cue.lines)
    shown = [(cue.end - cue.start, lines) for cue in cues if (lines := _shown(cue))]
    repeats = sum(
        # Two plain cues of one equal line are someone saying it twice.
        _overlap(before, lines) > 0 and (timed or lines != before or duration <= _BLINK)
        for (_, before), (duration, lines) in pairwise(shown)
    )
    return repeats * 3 > len(shown)


def _new_lines(cues: list[Cue]) -> Iterator[Cue]:
    before: list[str] = []
    for cue in cues:
        lines = [line for line in cue.lines if _plain(line)]
        shown = _shown(cue)
        # A line with word times is being spoken now, even if the same was said just before.
        timed = next((index for index, line in enumerate(lines) if _WORD_TIME.search(line)), len(lines))
        if new := lines[min(timed, _overlap(before, shown)) :]:
            yield cue._replace(lines=new)
        before = shown


def _overlap(before: list[str], lines: list[str]) -> int:
    longest = min(len(before), len(lines), 4)
    return next((count for count in range(longest, 0, -1) if before[-count:] == lines[:count]), 0)


def _shown(cue: Cue) -> list[str]:
    return [plain for line in cue.lines if (plain := _plain(line))]


def _pieces(cue: Cue) -> Iterator[Cue]:
    """Cut a cue at its word times, or else where a line names another speaker. Each piece has one line."""
    parts = _WORD_TIME.split(" ".join(cue.lines))
    turns: list[list[str]] = []
    if len(parts) > 1:
        turns, starts = [parts[:1]], [cue.start]
        for stamp, text in zip(parts[1::2], parts[2::2], strict=True):
            if _within_word(turns[-1][-1], text):
                turns[-1].append(text)
            else:
                turns.append([text])
                starts.append(parse_stamp(stamp))
        texts = ["".join(turn) for turn in turns]
    else:
        for line in cue.lines:
            if not turns or _VOICE.match(line) or _opens_turn(_plain(line)):
                turns.append([])
            turns[-1].append(line)
        texts = [" ".join(turn) for turn in turns]
        starts = [cue.start + (cue.end - cue.start) * index / len(texts) for index in range(len(texts))]
    for text, start, end in zip(texts, starts, [*starts[1:], cue.end], strict=False):
        yield Cue(start, end, [text])


def _opens_turn(line: str) -> bool:
    name = split_speaker(line)[0]
    return without_dash(line) != line or (name is not None and (line[0] == "[" or name.isupper()))


def _within_word(before: str, after: str) -> bool:
    """Karaoke captions time each syllable."""
    edge = _TAG.sub("", before[-200:])[-1:] + _TAG.sub("", after)[:1]
    return len(edge) == 2 and edge.isascii() and edge.isalpha()


def _voice_and_text(line: str) -> tuple[str | None, str]:
    if line.startswith("{") and '"spokenText"' in line:
        # Microsoft Graph's `metadataContent` form.
        content = parse_json(line)
        name = printable(str(content.get("speakerName") or ""))
        return name[:200] or None, printable(str(content.get("spokenText") or ""))
    named = _VOICE.search(line)
    return _plain(named[1]) if named else None, _plain(line)


def _plain(line: str) -> str:
    return " ".join(unescaped(_TAG.sub("", line)).split())
