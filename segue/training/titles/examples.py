"""Training examples: a segment's candidate phrases, and what each would be worth as its title."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from segue.engine.annotate.titles import EARLIER_TERMS
from segue.engine.annotate.titles.digest import Digest
from segue.engine.annotate.titles.grammar import Role
from segue.engine.annotate.titles.model import Floats, Lexicon, TitleModel
from segue.engine.annotate.titles.phrases import CONTEXT, MOST_WORDS, Integers, Phrases, list_phrases
from segue.evaluation.titles import Topic, stem
from segue.training.titles.words import AFTER, BEFORE, KNOWN, NAME

# Labelled titles such as "closing" are not in the speech; the segment's own terms then set the goal.
TERMS_WORTH = 0.12
LONE_WORD_WORTH = 0.45
# A bare name says who is speaking more often than what about.
BARE_NAME_WORTH = 0.75
_CENTRE = int(np.flatnonzero(CONTEXT == 0)[0])


class Example(NamedTuple):
    context: Integers
    signs: Floats
    lengths: Integers
    worth: Floats
    weight: float


def title_stems(title: str, lexicon: Lexicon) -> set[str]:
    return {stem(word) for word in re.findall(r"\w+", title.lower()) if word not in lexicon.small}


def examples(
    topics: Sequence[Topic], language: str, model: TitleModel, features: Floats, first_row: int, weight: float
) -> Iterator[Example]:
    """One document's first and closed examples. `first_row` is where its language starts in `features`."""
    earlier: list[str] = []
    for topic in topics:
        for units, whole in ((topic.lookahead, False), (topic.units, True)):
            digest = Digest()
            digest.add(units, language, model)
            evidence = digest.evidence(language, model, whole)
            phrases = list_phrases(evidence, earlier)
            if whole:
                earlier = list(islice(evidence.counts, EARLIER_TERMS))
            if topic.title and len(phrases.places) > 1:
                context = np.where(phrases.context < len(Role), 0, first_row - len(Role)) + phrases.context
                roles = evidence.lexicon.roles[phrases.context]
                worth = _overlap(phrases, title_stems(topic.title, evidence.lexicon))
                worth *= _readability(phrases, features[context], roles)
                yield Example(context, phrases.signs, np.minimum(phrases.lengths, MOST_WORDS), worth, weight)


def _overlap(phrases: Phrases, wanted: set[str]) -> Floats:
    stems = [stem(re.sub(r"^\W+|['-].*", "", phrases.words[place])) for place in phrases.places.tolist()]
    held = np.unique(stems, return_inverse=True)[1][phrases.ends]
    fresh = ~np.tril(held[:, :, None] == held[:, None, :], -1).any(axis=2)
    size = np.arange(1, held.shape[1] + 1)
    matched = (np.array([word in wanted for word in stems])[phrases.ends] & fresh).cumsum(axis=1)
    terms = (phrases.signs[:, 1][phrases.ends] * fresh).cumsum(axis=1) / (size + 2)
    worth = (2 * matched / (size + len(wanted)) + 2 * TERMS_WORTH * terms) * (
        fresh.cumsum(axis=1) / size
    ) ** 2
    return np.asarray(worth, np.float32)


def _readability(phrases: Phrases, features: Floats, roles: Integers) -> Floats:
    """From 0 to 1. Overlap alone would reward phrases that end on a verb, or cut a name in two."""
    before, after = features[..., BEFORE:AFTER], features[..., AFTER:]
    told = features[..., BEFORE:AFTER].any(axis=-1)
    verb = before[..., [Role.AUXILIARY, Role.PRONOUN, len(Role)]].sum(axis=-1)
    verb = np.clip(1.6 * (verb + after[..., [Role.ARTICLE, Role.PRONOUN]].sum(axis=-1)) - 0.35, 0, 1)
    ends = after[..., [Role.OF, Role.AND, Role.AUXILIARY, Role.COMMA, Role.STOP]].sum(axis=-1)
    ends = np.where(told, np.clip((ends + 0.4 * after[..., Role.PREPOSITION]) / 0.35, 0, 1), 1)
    noun = (roles == Role.CONTENT) * (1 - verb)
    name = (roles == Role.CONTENT) * features[..., NAME] * (0.5 + 0.5 * features[..., KNOWN])

    left, own, right = _CENTRE - 1, _CENTRE, _CENTRE + 1
    first = (1 - 0.5 * verb[:, own]) * (1 - 0.4 * noun[:, left] * noun[:, own])
    first *= (1 - 0.6 * name[:, left] * name[:, own]) * (1 - 0.5 * noun[:, left] * verb[:, own])
    last = (1 - 0.6 * verb[:, own]) * (0.3 + 0.7 * ends[:, own]) * (1 - 0.6 * noun[:, right])
    last *= (1 - 0.6 * name[:, right] * name[:, own]) * (1 - 0.25 * (roles[:, right] == Role.OF))
    last *= 1 - 0.4 * (roles[:, right] == Role.ARTICLE)
    readability = first[:, None] * last[phrases.ends] * np.where(phrases.lengths == 0, LONE_WORD_WORTH, 1)
    bare_name = np.minimum.accumulate(name[:, own][phrases.ends], axis=1) * (phrases.lengths < 3)
    readability *= 1 - (1 - BARE_NAME_WORTH) * bare_name
    # A verb's helper often joins what does not belong together: "the address is global podcast".
    helpers = ((roles[:, left] == Role.AUXILIARY) * (1 - 0.7 * verb[:, own])).cumsum()
    readability *= 0.8 ** (helpers[phrases.ends] - helpers[:, None])
    return np.asarray(readability * (phrases.lengths < MOST_WORDS), np.float32)
