"""Word statistics: how rare each word is, what comes before and after it, and how it is written."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from segue.engine.annotate.titles.grammar import STOP, Role, roles
from segue.engine.annotate.titles.model import ENDING_MARK, NUMBER, Floats
from segue.engine.annotate.titles.text import spaced

LEAST_USES = {"en": 4, "fr": 2}
LEAST_ENDING_USES = 25
RARE_USES = 20
MOST_VOTES = 20
RAREST_RATE = 3e-6
# A neighbour is one of the roles, or "to", which tells English verbs from nouns.
NEIGHBOURS = len(Role) + 1
# The columns of `Words.features`.
RARITY, BURSTS, NAME, KNOWN = range(4)
BEFORE = 4
AFTER = BEFORE + NEIGHBOURS
ROLE = AFTER + NEIGHBOURS
FEATURES = ROLE + len(Role)


class Words(NamedTuple):
    written: list[str]
    pairs: list[str]
    features: Floats
    common: list[bool]
    """Whether every source uses the word, so that what is learnt of it alone is no one subject's."""


def role_features() -> Floats:
    """The rows for words of which only the role is known."""
    features = np.zeros((len(Role), FEATURES), np.float32)
    features[:, ROLE:] = np.eye(len(Role))
    return features


def count_words(sources: Sequence[Sequence[str]], language: str) -> Words:
    """Each source is the texts of one corpus's topics."""
    small = roles(language)
    forms: Counter[str] = Counter()
    topic_counts: Counter[str] = Counter()
    pairs: Counter[tuple[str, str]] = Counter()
    capital_pairs: Counter[tuple[str, str]] = Counter()
    source_counts: list[Counter[str]] = []
    for texts in sources:
        source_counts.append(Counter())
        source_forms: Counter[str] = Counter()
        for text in texts:
            tokens = [STOP, *spaced(text, language).split(), STOP]
            words = [NUMBER if token[0].isdigit() else token.lower() for token in tokens]
            source_counts[-1].update(words)
            topic_counts.update(set(words))
            pairs.update(pairwise(words))
            capital_pairs.update(pair for pair in pairwise(tokens) if pair[0].istitle() and pair[1].istitle())
            source_forms.update(token for before, token in pairwise(tokens) if before != STOP)
        # No source has more than a few votes on a word's capitals, or "Bitcoin Core" would decide "core".
        inner = Counter[str]()
        for form, count in source_forms.items():
            inner[form.lower()] += count
        for form, count in source_forms.items():
            forms[form] += round(count * min(1, MOST_VOTES / inner[form.lower()]))
    uses = sum(source_counts, Counter[str]())
    every = list(dict.fromkeys([*uses, *small]))
    row = {word: number for number, word in enumerate(every)}
    totals = np.array([uses[word] for word in every], np.float64)

    neighbours = np.zeros((len(every), 2 * NEIGHBOURS))
    kinds = {**small, "to": len(Role)}
    for (left, right), count in pairs.items():
        neighbours[row[right], kinds.get(left, 0)] += count
        neighbours[row[left], NEIGHBOURS + kinds.get(right, 0)] += count
    capitalised = np.zeros((len(every), 2))
    usual: dict[str, str] = {}
    for form, count in forms.most_common():
        if (word := form.lower()) in row:
            capitalised[row[word], int(form != word)] += count
            usual.setdefault(word, form)
    # Each source counts the same, so that one corpus's subject does not pass for common speech.
    rates = np.array([[counts[word] for word in every] for counts in source_counts], np.float64)
    rates /= rates.sum(axis=1, keepdims=True)
    rarity = -np.log(rates + RAREST_RATE).mean(axis=0) / 2 - 5

    # Rare words stand in for unseen ones with the same ending, and smooth each other's counts.
    sharing: dict[str, list[int]] = {}
    for word in every:
        if 0 < uses[word] <= RARE_USES and len(word) > 4 and word not in small:
            for ending in (word[-2:], word[-3:]):
                sharing.setdefault(ENDING_MARK + ending, []).append(row[word])
    endings = {
        ending: neighbours[rows].sum(axis=0) / totals[rows].sum()
        for ending, rows in sharing.items()
        if totals[rows].sum() >= LEAST_ENDING_USES
    }
    usual_neighbours = neighbours[totals <= RARE_USES].sum(axis=0) / totals[totals <= RARE_USES].sum()

    kept = [
        word
        for word in sorted(every)
        if word in small
        or word == NUMBER
        or (topic_counts[word] >= LEAST_USES[language] and len(word) > 1 and word[0].isalpha())
    ]
    features = np.zeros((len(kept) + len(endings), FEATURES), np.float32)
    written = []
    for values, word in zip(features, kept, strict=False):
        number = row[word]
        prior = endings.get(ENDING_MARK + word[-3:], endings.get(ENDING_MARK + word[-2:], usual_neighbours))
        values[BEFORE:ROLE] = (neighbours[number] + 3 * prior) / (totals[number] + 3)
        values[RARITY] = rarity[number]
        values[BURSTS] = np.log((totals[number] + 2) / (topic_counts[word] + 2))
        values[NAME] = capitalised[number, 1] / (capitalised[number].sum() + 0.5)
        values[KNOWN] = values[ROLE + small.get(word, Role.CONTENT)] = 1
        written.append(usual[word] if values[NAME] > 0.7 and word not in small else word)
    for values, (ending, shares) in zip(features[len(kept) :], endings.items(), strict=True):
        values[BEFORE:ROLE] = shares
        values[RARITY] = rarity.max()
        values[NAME] = capitalised[sharing[ending], 1].sum() / (capitalised[sharing[ending]].sum() + 0.5)
        values[ROLE] = 1
    common = [
        (word in small and uses[word] > 100)
        or bool(np.median(rates[:, row[word]]) > 8e-5 and len(sources) > 1)
        for word in kept
    ]
    written += [
        ending.upper() if share > 0.5 else ending
        for ending, share in zip(endings, features[len(kept) :, NAME].tolist(), strict=True)
    ]
    lower_case = set(written) - set(small)
    names = [
        f"{left}_{right}"
        for (left, right), count in sorted(capital_pairs.items())
        if count >= max(LEAST_USES[language] + 1, 0.8 * pairs[left.lower(), right.lower()])
        and (left + right).isalpha()
        and {left.lower(), right.lower()} & lower_case
        and not {left.lower(), right.lower()} & small.keys()
    ]
    return Words(written, names, features, common + [False] * len(endings))
