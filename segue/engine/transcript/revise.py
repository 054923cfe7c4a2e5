"""Changes to the units that are still undecided: late speech, corrections, and times that were estimates.

`floor` is the place of the first undecided unit. Nothing before it changes.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from segue.engine.transcript.assemble import (
    MAX_UNIT_CHARACTERS,
    MAX_UNIT_WORDS,
    PAUSE_BETWEEN_UNITS,
    Assembler,
    ends_sentence,
)
from segue.engine.transcript.units import Piece, Unit

# Speech that is further behind the decisions than this would only blur the topic that it lands in.
SCORED_IF_WITHIN = 10.0


class Edit(NamedTuple):
    offset: int
    place: int | None = None
    """The first unit whose text changed, if any did."""
    added_units: int = 0


def runs(pieces: Sequence[Piece]) -> Iterator[list[Piece]]:
    """Each utterance alone, and words for as long as one speaker goes on with a sentence."""
    run: list[Piece] = []
    for piece in pieces:
        if run and not (
            piece.fragment
            and piece.speaker == run[-1].speaker
            and abs(piece.start - run[-1].end) < PAUSE_BETWEEN_UNITS
            and not ends_sentence(run[-1].words[-1])
        ):
            yield run
            run = []
        run.append(piece)
    if run:
        yield run


def insert(assembler: Assembler, floor: int, run: Sequence[Piece], longest_seconds: float) -> Edit:
    """Put late speech where its time says, or as near to there as the decisions allow."""
    units, start, words = assembler.units, run[0].start, sum(len(piece.words) for piece in run)
    after_break = next((place for place in range(len(units), floor, -1) if units[place - 1].forced), 0)
    floor = max(floor, after_break)
    later = (
        place
        for place, unit in enumerate(units[floor:], floor)
        if unit.began > start and (unit.pause is not None or not unit.offset)
    )
    place = next(later, len(units))
    behind = units[floor - 1].time - start if floor else 0.0
    too_late = assembler.break_pending or behind > (0.0 if after_break else SCORED_IF_WITHIN)
    place = floor if too_late else place
    offset = offset_at(assembler, place)
    _shift(assembler, place, words)
    if too_late:
        return Edit(offset)
    new = _assembled(run, offset, longest_seconds)
    if place < len(units) and units[place].pause is None:
        units[place].pause = 0.0
    _introduce(assembler, new[0])
    units[place:place] = new
    _refit(assembler, place)
    return Edit(offset, place, len(new))


def correct(
    assembler: Assembler, floor: int, offset: int, words: int, piece: Piece, longest_seconds: float
) -> Edit:
    """Put `piece` in the place of so many undecided words."""
    units, end = assembler.units, offset + words
    growing = [] if assembler.growing is None else [assembler.growing]
    old = [
        unit for unit in units[floor:] + growing if unit.offset < end and unit.offset + unit.words > offset
    ]
    place = sum(unit.offset + unit.words <= offset for unit in units)
    count, was_last = len(units), end == assembler.offset
    whole = bool(old) and (old[0].offset, old[-1].offset + old[-1].words) == (offset, end)
    _shift(assembler, place + len(old), len(piece.words) - words)
    if whole and old[-1] is not assembler.growing and piece.words:
        new = _assembled([piece], offset, longest_seconds)
        new[0].opens, new[0].forced, new[0].pause = old[0].opens, old[0].forced, old[0].pause
        if piece.speaker == old[0].speaker:
            new[0].voice = old[0].voice
        else:
            _introduce(assembler, new[0])
        units[place : place + len(old)] = new
        if was_last and ends_sentence(piece.words[-1]):
            assembler.last_stop, assembler.mid_sentence = assembler.offset, False
    else:
        _reword(old, offset, end, piece.words)
        _drop_empty(assembler, place)
    _refit(assembler, place)
    return Edit(offset, place, len(units) - count)


def retime(units: Sequence[Unit], before: tuple[float, float], after: tuple[float, float]) -> None:
    """Stretch the times of some units from one span to another."""
    scale = (after[1] - after[0]) / max(before[1] - before[0], 1e-9)
    for unit in units:
        unit.time, unit.began, unit.until, unit.end = (
            time if time < before[0] else after[0] + (time - before[0]) * scale
            for time in (unit.time, unit.began, unit.until, unit.end)
        )
        unit.timed = True


def offset_at(assembler: Assembler, place: int) -> int:
    if place < len(assembler.units):
        return assembler.units[place].offset
    return assembler.offset if assembler.growing is None else assembler.growing.offset


def _assembled(run: Sequence[Piece], offset: int, longest_seconds: float) -> list[Unit]:
    scratch = Assembler(offset=offset)
    for piece in run:
        scratch.add(piece, longest_seconds)
    scratch.close_unit()
    scratch.units[0].pause = 0.0 if offset else None
    return scratch.units


def _introduce(assembler: Assembler, unit: Unit) -> None:
    if unit.speaker is not None:
        name, voices = str(unit.speaker), assembler.voices
        known = name in voices.speakers
        unit.voice = (
            voices.voice(name, assembler.offset) if known else voices.take_turn(name, assembler.offset)
        )


def _shift(assembler: Assembler, place: int, words: int) -> None:
    for unit in assembler.units[place:]:
        unit.offset += words
    if assembler.growing is not None and place <= len(assembler.units):
        assembler.growing.offset += words
    assembler.offset += words
    assembler.last_stop += words * (assembler.last_stop > 0)


def _reword(units: Sequence[Unit], offset: int, end: int, new: list[str]) -> None:
    """The first unit takes the new words, and each loses the old ones."""
    growth = len(new) - (end - offset)
    for number, unit in enumerate(units):
        words, first, stop = unit.text.split(" "), max(0, offset - unit.offset), end - unit.offset
        words[first:stop] = [] if number else new
        unit.words = min(len(words), max(unit.words, MAX_UNIT_WORDS))
        unit.text = " ".join(words[: unit.words])[:MAX_UNIT_CHARACTERS].rstrip()
        unit.offset = end + growth if number else min(unit.offset, offset)


def _drop_empty(assembler: Assembler, place: int) -> None:
    kept, forced = [], False
    for unit in assembler.units[place:]:
        unit.forced = forced = forced or unit.forced
        if unit.text:
            kept.append(unit)
            forced = False
    assembler.units[place:] = kept
    assembler.break_pending |= forced
    if assembler.growing is not None and not assembler.growing.text:
        assembler.growing = None


def _refit(assembler: Assembler, place: int) -> None:
    """Give the units from `place` on the times, pauses and turns that they would have had in this order."""
    units = assembler.units + ([] if assembler.growing is None else [assembler.growing])
    spoken, speaker, voice = 0.0, None, None
    last_heard: dict[object, int] = {}
    for number, unit in enumerate(units):
        if number >= place:
            earlier = units[number - 1].time if number else 0.0
            unit.time, unit.late = max(unit.began, earlier), unit.began < earlier
            if unit.pause is not None:
                unit.pause = max(0.0, unit.began - spoken)
            if unit.speaker is not None:
                unit.turn = unit.speaker != speaker
                if not unit.turn:
                    unit.voice = voice
                elif unit.voice is not None and unit.speaker in last_heard:
                    unit.voice = replace(unit.voice, words_since=unit.offset - last_heard[unit.speaker])
        spoken, voice = max(spoken, unit.end), unit.voice
        if unit.speaker is not None:
            speaker, last_heard[unit.speaker] = unit.speaker, unit.offset + unit.words
    if speaker is not None:
        assembler.speaker, assembler.voice = speaker, voice
