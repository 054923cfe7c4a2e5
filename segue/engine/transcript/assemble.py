"""Assemble: words, fragments and turns become units, with no need for punctuation or case."""

import re
from itertools import pairwise

from msgspec import Struct, field
from msgspec.structs import replace

from segue.engine.transcript.edges import PAUSE_IN_SENTENCE, Edges
from segue.engine.transcript.units import Piece, Unit
from segue.engine.transcript.voices import Voice, Voices
from segue.schemas.words import WORDS_PER_SECOND

MAX_UNIT_WORDS = 20
MAX_UNIT_CHARACTERS = 400
# With nothing else to go by, short units place a boundary more closely than full ones.
UNBROKEN_WORDS = 14
# A sentence that comes word by word is cut in even parts, as it would be if it came whole.
GROWING_WORDS = 28
LONGEST_SENTENCE = 300
PAUSE_BETWEEN_UNITS = 0.45
LOOP_MEMORY = 3
# After this many words with no full stop, a feed counts as unpunctuated.
PUNCTUATED_WORDS = 80

_STOPS = ".?!…。？！؟।"
_CLOSERS = "\"')]»”’"
_INNER_STOP = re.compile(f"[{_STOPS}][{re.escape(_CLOSERS)}]* ")
_ABBREVIATION = re.compile(
    r"(?i)\W*(?:(?:[^\W\d]\.)+|(?:mrs?|ms|mme|dr|st|prof|sen|gov|gen|rep|lt|col|vs)\.)"
)


def ends_sentence(word: str) -> bool:
    return word.rstrip(_CLOSERS)[-1:] in _STOPS and not _ABBREVIATION.fullmatch(word)


def _cuts(words: list[str], text: str, longest: int) -> list[tuple[int, int, bool]]:
    """Split into sentences, and long sentences into even parts: (first word, end, opens a sentence)."""
    edges = [0]
    if _INNER_STOP.search(text):
        edges += [after for after, word in enumerate(words[:-1], 1) if ends_sentence(word)]
    cuts = []
    for first, end in pairwise([*edges, len(words)]):
        length = end - first
        parts = -(-length // (longest if length <= LONGEST_SENTENCE else min(longest, UNBROKEN_WORDS)))
        cuts += [
            (first + length * part // parts, first + length * (part + 1) // parts, part == 0)
            for part in range(parts)
        ]
    return cuts


class Assembler(Struct, gc=False):
    """One stream's speech on its way into `units`."""

    units: list[Unit] = field(default_factory=list)
    offset: int = 0
    speaker: str | int | None = None
    voice: Voice | None = None
    voices: Voices = field(default_factory=Voices)
    growing: Unit | None = None
    """The unit that fragments are still adding to."""
    mid_sentence: bool = False
    last_stop: int = -PUNCTUATED_WORDS
    """The offset after the latest full stop."""
    break_pending: bool = False
    repeats: int = 0
    edges: Edges = field(default_factory=Edges)

    def add(self, piece: Piece, longest_seconds: float) -> None:
        """Add speech, as units of at most `longest_seconds`."""
        punctuated = self.offset - self.last_stop < PUNCTUATED_WORDS
        if piece.fragment:
            self._add_words(piece, longest_seconds, sentences=punctuated)
            return
        text = " ".join(piece.words)
        finished = text.rstrip(_CLOSERS)[-1:] in _STOPS
        self.edges.note(piece, len(text), finished, punctuated)
        if self.edges.wrapped and (not finished or self.growing is not None or self.mid_sentence):
            self._add_words(piece, longest_seconds, sentences=punctuated)
        else:
            self._add_utterance(piece, text, longest_seconds)
            if finished:
                self.last_stop = self.offset
            self.mid_sentence = 0 < self.offset - self.last_stop < PUNCTUATED_WORDS

    def close_unit(self) -> None:
        """Stop adding words to the growing unit."""
        if self.growing is not None:
            if self.growing.words > MAX_UNIT_WORDS:
                self._halve(self.growing)
            self._keep(self.growing)
            self.growing = None
        self.mid_sentence = False

    def _add_utterance(self, piece: Piece, text: str, longest_seconds: float) -> None:
        if self.growing is not None:
            self.close_unit()
        words, start, count = piece.words, piece.start, len(piece.words)
        pause, turn = self._lead_in(piece)
        step = (piece.end - start) / count
        longest = MAX_UNIT_WORDS
        if step * longest > longest_seconds:
            longest = max(1, int(longest_seconds / step))
        # Where a feed is punctuated, its stops tell whether an utterance goes on from the one before.
        opens = not self.mid_sentence or bool(turn)
        whole = count <= longest and not _INNER_STOP.search(text)
        for first, stop, new_sentence in ((0, count, True),) if whole else _cuts(words, text, longest):
            if first:
                opens = new_sentence
                self.last_stop = self.offset + first if opens else self.last_stop
            unit = self._unit(text if whole else " ".join(words[first:stop]), piece, pause, turn, opens)
            unit.words, unit.offset = stop - first, self.offset + first
            unit.time = unit.began = start + first * step
            unit.until = start + (stop - 1) * step
            unit.end = piece.end if stop == count else unit.until + step
            self._keep(unit)
            pause, turn = None, None if turn is None else False
        self.offset += count

    def _add_words(self, piece: Piece, longest_seconds: float, sentences: bool) -> None:
        """With `sentences`, a full stop is sure to come, so the words wait for it."""
        longest_pause = PAUSE_IN_SENTENCE if sentences else PAUSE_BETWEEN_UNITS
        start, step = piece.start, (piece.end - piece.start) / len(piece.words)
        # Words of overlapping speakers interleave; cutting at each change would leave only scraps.
        overlaps = piece.pause is not None and piece.pause < -0.01
        pause, turn = self._lead_in(piece)
        for word in piece.words:
            unit = self.growing
            if unit is not None:
                if (turn and not overlaps) or (pause is not None and pause >= longest_pause):
                    self.close_unit()
                    unit = None
                elif sentences and unit.words >= GROWING_WORDS:
                    self._halve(unit)
                elif (unit.words >= UNBROKEN_WORDS and not sentences) or start - unit.time >= longest_seconds:
                    self.close_unit()
                    self.mid_sentence = True
                    unit = None
            if unit is None:
                unit = self.growing = self._unit(word, piece, pause, turn, not self.mid_sentence)
                unit.time = unit.began = unit.until = start
            else:
                unit.text = f"{unit.text} {word}"
                unit.words += 1
                if start > unit.until:
                    unit.until = start
            start += step
            if start > unit.end:
                unit.end = start
            self.offset += 1
            if not word[-1].isalnum() and ends_sentence(word):
                self.close_unit()
                self.last_stop = self.offset
            pause, turn = None, None if turn is None else False

    def _halve(self, growing: Unit) -> None:
        """Keep the first half of the growing unit, and let the rest grow on."""
        words, step = growing.text.split(" "), (growing.end - growing.began) / growing.words
        half = len(words) // 2
        middle = growing.began + half * step
        self._keep(replace(growing, text=" ".join(words[:half]), words=half, until=middle - step, end=middle))
        growing.text, growing.words, growing.offset = (
            " ".join(words[half:]),
            growing.words - half,
            growing.offset + half,
        )
        growing.time = growing.began = middle
        growing.pause, growing.turn, growing.opens = None, growing.turn and False, False

    def _unit(self, text: str, piece: Piece, pause: float | None, turn: bool | None, opens: bool) -> Unit:
        return Unit(
            text, 1, self.offset, 0, 0, piece.timed, pause, turn, opens, self.voice, speaker=piece.speaker
        )

    def _lead_in(self, piece: Piece) -> tuple[float | None, bool | None]:
        pause = piece.pause if self.offset else None
        if pause is not None and pause < 0:
            pause = 0.0
        if piece.speaker is None:
            return pause, None
        turn = piece.speaker != self.speaker
        if turn:
            self.speaker = piece.speaker
            self.voice = self.voices.take_turn(str(piece.speaker), self.offset)
        return pause, turn

    def _keep(self, unit: Unit) -> None:
        units = self.units
        if len(unit.text) > MAX_UNIT_CHARACTERS:
            unit.text = unit.text[:MAX_UNIT_CHARACTERS].rstrip()
        if self.break_pending:
            unit.forced, self.break_pending = True, False
        elif self._repeats_recent(unit):
            return
        if units and unit.time < units[-1].time:
            unit.time, unit.late = units[-1].time, True
        units.append(unit)

    def _repeats_recent(self, unit: Unit) -> bool:
        """Whether to leave a unit out as part of a loop. People do repeat "yeah" once or twice."""
        for earlier in self.units[-LOOP_MEMORY:]:
            if earlier.text == unit.text:
                self.repeats += 1
                if self.repeats > 2:
                    earlier.looped = True
                return self.repeats > 2 or unit.words > 3
        self.repeats = 0
        return False


def longest_unit_seconds(delay: float) -> float:
    """A unit must fit well inside the delay, or a gap would be decided with nothing after it in view."""
    return max(delay * 0.6, 1 / WORDS_PER_SECOND)
