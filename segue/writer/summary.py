"""Chooses the sentences of the speech that best stand for it."""

import re

import numpy as np

from segue.engine.annotate.kinds.cues import cues_in, plain_words
from segue.engine.scorer import Floats
from segue.engine.vectors import unit_length
from segue.schemas.summaries import CUT
from segue.schemas.words import close_up, split_words
from segue.writer.speech import Speech

MOST_SENTENCES = 3
MOST_WORDS = 75
# A further sentence must add this much.
GAIN = 0.015
EARLY = 0.09

_LEANS_BACK = re.compile(r"(?i)(?:he|she|it|they|that|this|these|those|his|her|their|but|because|which|or)\b")
_STOPS = tuple(".?!。？！؟।" + CUT)
_ASIDES = ("greeting", "host", "teaser", "farewell", "call")


def summary(speech: Speech, vectors: Floats, gist: Floats) -> str:
    """One to three sentences, in their order, whose `vectors` together come nearest to `gist`."""
    sentences = speech.sentences
    lengths = [len(split_words(sentence)) for sentence in sentences]
    merits = np.array(
        [-_flaws(sentence, length) for sentence, length in zip(sentences, lengths, strict=True)]
    )
    merits += EARLY / (1 + np.arange(len(sentences)) / 2)
    leaning = np.array([speech.english and bool(_LEANS_BACK.match(sentence)) for sentence in sentences])
    chosen: list[int] = []
    best = -np.inf
    while len(chosen) < min(MOST_SENTENCES, len(sentences)):
        scores = unit_length(vectors + vectors[chosen].sum(axis=0)) @ gist
        # After a sentence that was not its own neighbour, "he" would seem to be somebody else.
        adrift = leaning & ~np.isin(np.arange(len(sentences)) - 1, chosen)
        scores = (
            scores + (merits + merits[chosen].sum()) / (len(chosen) + 1) - adrift * (1.0 if chosen else 0.12)
        )
        if chosen:
            scores[np.array(lengths) + sum(lengths[place] for place in chosen) > MOST_WORDS] = -np.inf
            scores[chosen] = -np.inf
            if leaning[chosen[0]]:
                scores[: chosen[0] - 1 if chosen[0] else 0] = -np.inf
        if scores.max() < best + GAIN:
            break
        best = scores.max()
        chosen.append(int(scores.argmax()))
    return close_up(" ".join(_stopped(sentences[place]) for place in sorted(chosen)))


def _flaws(sentence: str, words: int) -> float:
    cues = {group for _, group in cues_in(plain_words(sentence))}
    return (
        0.02 * max(0, 9 - words)
        + 0.004 * max(0, words - 40)
        + 0.15 * (CUT in sentence)
        + 0.06 * sentence.endswith("?")
        + 0.08 * (not cues.isdisjoint(_ASIDES))
    )


def _stopped(sentence: str) -> str:
    if sentence.rstrip("\"')]»”’").endswith(_STOPS):
        return sentence
    return sentence.rstrip(",;:- ") + ("。" if "\u3040" <= sentence[-1] <= "\u9fff" else ".")
