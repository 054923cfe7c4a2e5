"""Chooses a written title: the best of the model's that the speech supports."""

import re

import numpy as np

from segue.engine.annotate.titles.glossary import with_glossary
from segue.engine.scorer import Floats
from segue.models.encoder import Encoder
from segue.models.writer_model import shared_writer_model
from segue.writer.prompt import title_prompt
from segue.writer.said import Said
from segue.writer.speech import WORD, Speech, capitalised

# What each counts for, beside the model's own log probability. They were chosen on dev.
NEARNESS = 4.0
AGREEMENT = 2.0
COHESION = 0.6


def written_titles(speech: Speech, gist: Floats, encoder: Encoder) -> list[str]:
    """The titles that may be used, best first. There may be none."""
    model, said = shared_writer_model(), Said(speech)
    prompt = title_prompt(speech.spoken, speech.lexicon)
    offered = model.titles(prompt)
    if not any(said.supports(title) for title, _ in offered):
        # The model is set on a word that was not said, so it tries once more without it.
        offered += model.titles(prompt, sorted({word for title, _ in offered for word in said.unsaid(title)}))
    return _ranked(offered, said, speech, gist, encoder)


def _ranked(
    offered: list[tuple[str, float]], said: Said, speech: Speech, gist: Floats, encoder: Encoder
) -> list[str]:
    """The best are likely, near the speech as a whole, and like the others."""
    safe = {title: likelihood for title, likelihood in offered if said.supports(title)}
    if not safe:
        return []
    titles = [_worded(title, speech) for title in safe]
    vectors = encoder.embed(titles)
    scores = np.array([likelihood + COHESION * said.cohesion(title) for title, likelihood in safe.items()])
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
