"""Assemble: words, fragments and turns become units, with no need for punctuation or case."""

import re
from itertools import pairwise

from msgspec import Struct, field

from segue.engine.transcript.clock import Clock
from segue.engine.transcript.units import Unit
from segue.engine.transcript.voices import Voice, Voices
from segue.schemas import Speech
from segue.schemas.words import WORDS_PER_SECOND

MAX_UNIT_WORDS = 20
MAX_UNIT_CHARACTERS = 400
# With nothing else to go by, short units place a boundary more closely than full ones.
UNBROKEN_WORDS = 14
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


def _ends_sentence(word: str) -> bool:
    return word.rstrip(_CLOSERS)[-1:] in _STOPS and not _ABBREVIATION.fullmatch(word)


def _cuts(words: list[str], text: str, longest: int) -> list[tuple[int, int, bool]]:
    """Split into sentences, and long sentences into even parts: (first word, end, opens a sentence)."""
    edges = [0]
    if _INNER_STOP.search(text):
        edges += [after for after, word in enumerate(words[:-1], 1) if _ends_sentence(word)]
    cuts = []
    for first, end in pairwise([*edges, len(words)]):
        length = end - first
        parts = -(-length // (longest if length <= LONGEST_SENTENCE else min(longest, UNBROKEN_WORDS)))
        cuts += [
            (first + length * part // parts, first + length * (part + 1) // parts, part == 0)
            for part in range(parts)
        ]
    return cuts


class Assembler(Struct, array_like=True, gc=False):
    """One stream's speech on its way into `units`."""

    units: list[Unit] = field(default_factory=list)
    clock: Clock = field(default_factory=Clock)
    offset: int = 0
    speaker: str | int | None = None
    voice: Voice | None = None
    voices: Voices = field(default_factory=Voices)
    growing: Unit | None = None
    """The unit that word events are still adding to."""
    mid_sentence: bool = False
    last_stop: int = -PUNCTUATED_WORDS
    """The offset after the latest full stop."""
    break_pending: bool = False
    repeats: int = 0

    def add_utterance(self, speech: Speech, words: list[str], longest_seconds: float) -> float:
        """Add an utterance as units of at most `longest_seconds`. Returns the time that it reaches."""
        if self.growing is not None:
            self.close_unit()
        count = len(words)
        start, end = self.clock.place(speech.start, speech.end, count)
        pause, turn = self._lead_in(speech, start)
        step = (end - start) / count
        longest = MAX_UNIT_WORDS
        if step * longest > longest_seconds:
            longest = max(1, int(longest_seconds / step))
        text = " ".join(words)
        timed = self.clock.timed
        # Captions and Whisper cut lines anywhere. Where a feed is punctuated, its stops tell what goes on.
        opens = not self.mid_sentence or bool(turn)
        if count <= longest and not _INNER_STOP.search(text):
            self._keep(
                Unit(text, count, self.offset, start, end - step, timed, pause, turn, opens, self.voice)
            )
        else:
            for first, stop, new_sentence in _cuts(words, text, longest):
                if first:
                    opens = new_sentence
                    self.last_stop = self.offset + first if opens else self.last_stop
                part = " ".join(words[first:stop])
                time, until = start + first * step, start + (stop - 1) * step
                self._keep(
                    Unit(
                        part,
                        stop - first,
                        self.offset + first,
                        time,
                        until,
                        timed,
                        pause,
                        turn,
                        opens,
                        self.voice,
                    )
                )
                pause, turn = None, None if turn is None else False
        self._advance(count, end)
        if text.rstrip(_CLOSERS)[-1:] in _STOPS:
            self.last_stop = self.offset
        self.mid_sentence = 0 < self.offset - self.last_stop < PUNCTUATED_WORDS
        return end

    def add_word(self, speech: Speech, words: list[str], longest_seconds: float) -> float:
        """Add a word, or a fragment, to the growing unit. Returns the time that it reaches."""
        clock = self.clock
        start, end = clock.place(speech.start, speech.end, len(words))
        overlaps = start < clock.spoken - 0.01
        pause, turn = self._lead_in(speech, start)
        step = (end - start) / len(words)
        for word in words:
            unit = self.growing
            if unit is not None:
                # Words of overlapping speakers interleave; cutting at each change would leave only scraps.
                if (turn and not overlaps) or (pause is not None and pause >= PAUSE_BETWEEN_UNITS):
                    self.close_unit()
                    unit = None
                elif unit.words >= UNBROKEN_WORDS or start - unit.time >= longest_seconds:
                    self.close_unit()
                    self.mid_sentence = True
                    unit = None
            if unit is None:
                opens = not self.mid_sentence
                self.growing = Unit(
                    word, 1, self.offset, start, start, clock.timed, pause, turn, opens, self.voice
                )
            else:
                unit.text = f"{unit.text} {word}"
                unit.words += 1
                unit.until = max(start, unit.until)
            if not word[-1].isalnum() and _ends_sentence(word):
                self.close_unit()
            self.offset += 1
            start += step
            pause, turn = None, None if turn is None else False
        self._advance(0, end)
        return end

    def close_unit(self) -> None:
        """Stop adding words to the growing unit."""
        if self.growing is not None:
            self._keep(self.growing)
            self.growing = None
        self.mid_sentence = False

    def _lead_in(self, speech: Speech, start: float) -> tuple[float | None, bool | None]:
        pause = None
        if speech.start is not None and self.offset:
            pause = start - self.clock.spoken if start > self.clock.spoken else 0.0
        if speech.speaker is None:
            return pause, None
        turn = speech.speaker != self.speaker
        if turn:
            self.speaker = speech.speaker
            self.voice = self.voices.take_turn(str(speech.speaker), self.offset)
        return pause, turn

    def _advance(self, words: int, end: float) -> None:
        self.offset += words
        if end > self.clock.spoken:
            self.clock.spoken = end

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
