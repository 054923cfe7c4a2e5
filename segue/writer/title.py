"""Chooses a written title: the best of the model's that the speech supports."""

import re
from typing import NamedTuple

import numpy as np

from segue.engine.annotate.titles.glossary import with_glossary
from segue.engine.scorer import Floats
from segue.models.encoder import Encoder
from segue.writer.said import Said
from segue.writer.speech import WORD, Speech, capitalised

NEARNESS = 2.0
AGREEMENT = 1.0
COHESION = 0.3


class Candidate(NamedTuple):
    title: str
    likelihood: float


def ranked(candidates: list[Candidate], speech: Speech, gist: Floats, encoder: Encoder) -> list[str]:
    """The titles that may be used, best first: likely, near the speech as a whole, and like the others."""
    said = Said(speech)
    safe = [candidate for candidate in candidates if said.supports(candidate.title)]
    if not safe:
        return []
    titles = [_worded(candidate.title, speech) for candidate in safe]
    vectors = encoder.embed(titles)
    scores = np.array(
        [candidate.likelihood + COHESION * said.cohesion(candidate.title) for candidate in safe]
    )
    scores += NEARNESS * vectors @ gist + AGREEMENT * vectors @ vectors.mean(axis=0)
    return [titles[place] for place in np.argsort(-scores, kind="stable")]


def _worded(title: str, speech: Speech) -> str:
    """The speech's own capitals win. Where it had none, the word list's do, and then the model's."""

    def spelt(found: re.Match[str]) -> str:
        word, mark, rest = found[0].partition("'s")
        form = speech.form(word) or speech.form(found[0])
        if form is None or (not speech.cased and (form.islower() or word.lower() not in speech.lexicon)):
            return found[0]
        return form.removesuffix("'s") + mark + rest

    return capitalised(with_glossary(WORD.sub(spelt, title), speech.glossary))
