"""What live captions hold besides speech: windows that repeat their lines, and the captioner's marks."""

import re

from msgspec import Struct
from msgspec.structs import replace

from segue.engine.transcript.spans import Said, overlap, part
from segue.schemas import Break, Utterance
from segue.schemas.read.labels import split_speaker
from segue.schemas.words import split_words

UNNAMED = ">>"
"""Opens the label of a speaker who was marked, but not named."""
WINDOW_CHARACTERS = 400
# People repeat a few words now and then, but not from one utterance to the next twice running.
TELLING_WORDS = 3
PATIENCE = 6

_MARK = re.compile(r"(?:^|(?<=[\s.?!]))(>>+|(?:&gt;){2,})")


class RollUp(Struct, gc=False):
    """Leaves of each window only the words that are new."""

    shown: str = ""
    start: float | None = None
    end: float | None = None
    rolling: int = 0
    """How many more windows may repeat nothing before the feed no longer counts as rolling."""
    held: Utterance | None = None
    """The first window that seemed to roll. The next one tells."""
    held_repeats: int = 0

    def unroll(self, speech: Utterance) -> list[Said]:
        before, text = self.shown, speech.text
        self.shown = text if len(text) <= WINDOW_CHARACTERS else ""
        # Most utterances are ruled out here, with no splitting.
        if (
            not self.rolling
            and self.held is None
            and text[:8].replace("\n", " ") not in before.replace("\n", " ")
        ):
            self.start, self.end = speech.start, speech.end
            return [speech]
        earlier, words = split_words(before), split_words(self.shown)
        repeats = overlap(earlier, words)
        rolls = 0 < repeats < len(words) and (repeats >= TELLING_WORDS or repeats == len(earlier) > 1)
        ready: list[Said] = []
        if self.held is not None:
            self.rolling = PATIENCE * (repeats > 1)
            ready = self.release()
        if self.rolling:
            self.rolling = PATIENCE if repeats > 1 else self.rolling - 1
        elif rolls:
            self.held, self.held_repeats = speech, repeats
            return ready
        return ready + self._new_part(speech, repeats if self.rolling else 0)

    def release(self) -> list[Said]:
        held, self.held = self.held, None
        if held is None:
            return []
        # A whole repeated line leaves no doubt.
        first_line = split_words(held.text.strip().rpartition("\n")[0])
        return self._new_part(
            held, self.held_repeats * bool(self.rolling or len(first_line) == self.held_repeats)
        )

    def _new_part(self, speech: Utterance, repeats: int) -> list[Said]:
        if repeats:
            words = split_words(speech.text)
            if repeats == len(words):
                return []
            start, end = speech.start, speech.end
            # Some windows have the start of their oldest line.
            if start is not None and self.start is not None and start <= self.start + 0.01:
                start = self.start if self.end is None else self.end
                start = start if end is None else min(start, end)
            speech = replace(speech, text=" ".join(words[repeats:]), start=start)
        self.start, self.end = speech.start, speech.end
        return [speech]


class Marks(Struct, gc=False):
    """`>>` is a new speaker, and `>>>` a new story."""

    turns: int = 0
    speaker: str | None = None

    def read(self, speech: Said) -> list[Said | Break]:
        if not has_marks(speech.text):
            return [
                speech
                if speech.speaker is not None or self.speaker is None
                else replace(speech, speaker=self.speaker)
            ]
        first, *rest = _MARK.split(speech.text)
        turns = [(False, self.speaker, split_words(first))]
        for mark, text in zip(rest[::2], rest[1::2], strict=True):
            name, text = split_speaker(text.strip())
            self.turns += 1
            self.speaker = name or f"{UNNAMED}{self.turns}"
            turns.append((mark.count(">") + mark.count(";") > 2, self.speaker, split_words(text)))
        words = [word for _, _, said in turns for word in said]
        events: list[Said | Break] = []
        position = 0
        for story, speaker, said in turns:
            events += [Break()] * story
            if said:
                turn = part(speech, words, position, position + len(said))
                events.append(turn if speech.speaker is not None else replace(turn, speaker=speaker))
                position += len(said)
        return events


def has_marks(text: str) -> bool:
    return ">>" in text or "&gt;&gt;" in text


def without_marks(text: str) -> str:
    return _MARK.sub(" ", text)
