"""Lists the phrases that could be a title, and rates them."""

from collections.abc import Container, Iterator, Sequence
from itertools import repeat
from operator import itemgetter
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from segue.engine.annotate.titles.digest import Evidence
from segue.engine.annotate.titles.grammar import STOP, Role, negations
from segue.engine.annotate.titles.model import Floats, Lexicon, Network

Integers = NDArray[np.intp]

MOST_WORDS = 10
MOST_CONTENT_WORDS = 7
CONTEXT = np.arange(-4, 3)
SIGNS = 7
HEADLINE_WORDS = 11
HEADLINE_DENSITY = 0.4

_MARGIN = f" {STOP} " * 4
_FOLLOWING = np.arange(MOST_CONTENT_WORDS)
# What a word of each role adds to a phrase's length. One that stops a phrase makes it too long.
_LENGTHS = np.array([1 if role < Role.FILLER else 0 if role == Role.FILLER else MOST_WORDS for role in Role])
_CLAUSE_ENDS = (Role.CLAUSE, Role.COMMA, Role.STOP)
_TRIES = 24
NEGATION_REACH = 5


class Phrases(NamedTuple):
    """Phrase `(i, k)` runs from content word `i` to content word `ends[i, k]`."""

    tokens: list[str]
    words: list[str]
    """The tokens in lower case."""
    places: Integers
    """Where the content words are."""
    context: Integers
    """The lexicon's rows for the words around each content word."""
    signs: Floats
    """What the segment as a whole says of each content word."""
    ends: Integers
    lengths: Integers
    """Words after the first. From `MOST_WORDS` on, the phrase cannot be a title."""


def list_phrases(evidence: Evidence, earlier_terms: Container[str]) -> Phrases:
    lexicon, counts = evidence.lexicon, evidence.counts
    text = f"{_MARGIN}{evidence.opening}{evidence.passages}{_MARGIN}"
    words = text.lower().split()
    opening_words = len(words) - len(evidence.passages.split()) - len(_MARGIN.split())
    rows = np.fromiter(itemgetter(*words)(lexicon), np.intp, len(words))
    roles = lexicon.roles.take(rows)
    places = (roles == 0).nonzero()[0]
    content = [words[place] for place in places.tolist()]
    size = len(content)

    uses = np.fromiter(map(counts.get, content, repeat(1)), np.float32, size)
    scores = uses * lexicon.weights.take(rows.take(places))
    signs = np.ones((SIGNS, size), np.float32)
    np.log(uses, signs[0])
    signs[1] = scores / max([1e-6, *scores.tolist()])
    signs[2] = np.fromiter(map(earlier_terms.__contains__, content), np.float32, size)
    signs[3] = np.log(np.minimum(places, opening_words)) - 3
    signs[4] = places >= opening_words
    signs[5] = evidence.whole

    reach = _LENGTHS.take(roles).cumsum().take(places)
    ends = np.minimum(np.arange(size)[:, None] + _FOLLOWING, size - 1)
    context = rows.take(places[:, None] + CONTEXT)
    return Phrases(text.split(), words, places, context, signs.T, ends, reach.take(ends) - reach[:, None])


def spoken_headline(phrases: Phrases, evidence: Evidence) -> slice | None:
    """The first sentence, if it is a headline read aloud: short, dense, and about what follows."""
    words, small = phrases.words, evidence.lexicon.small
    start = _MARGIN.count(STOP)
    while words[start] == STOP and start < len(words) - 1:
        start += 1
    if STOP not in words[start : start + HEADLINE_WORDS + 1]:
        return None
    sentence = words[start : words.index(STOP, start)]
    content = [word for word in sentence if word not in small]
    if len(content) < 2 or len(content) < HEADLINE_DENSITY * len(sentence) or sentence[-1] in small:
        return None
    if evidence.lexicon.roles[evidence.lexicon[sentence[0]]] > Role.ARTICLE.value:
        return None
    # The last story's sign-off is short too, but it has few content words, and none comes again.
    if len(content) < 5 and all(evidence.counts.get(word, 0) < 2 for word in content):
        return None
    return slice(start, start + len(sentence))


def with_negations(span: slice, words: Sequence[str], lexicon: Lexicon) -> slice:
    """Widen a phrase to the negations of its clause, without which it would say the opposite."""
    negating, start, end = negations(lexicon.language), span.start, span.stop
    for place in range(start - 1, max(start - NEGATION_REACH, 0) - 1, -1):
        if words[place] in negating:
            start = place
        elif lexicon.roles[lexicon[words[place]]] in _CLAUSE_ENDS:
            break
    # English negates what follows. In German and others, the negation may come well after.
    for place in range(end, min(end + (1 if lexicon.language == "en" else NEGATION_REACH), len(words))):
        if words[place] in negating:
            end = place + 1
            for word in words[end : end + NEGATION_REACH]:
                role = lexicon.roles[lexicon[word]]
                end += role not in _CLAUSE_ENDS
                if role == Role.CONTENT or role in _CLAUSE_ENDS:
                    break
        elif lexicon.roles[lexicon[words[place]]] in _CLAUSE_ENDS:
            break
    return slice(start, int(end))


def rate(phrases: Phrases, vectors: Floats, network: Network) -> Floats:
    """The score of each phrase. Training has the same sum in torch."""
    hidden = vectors.take(phrases.context, axis=0).reshape(len(phrases.places), -1) @ network.context
    hidden += phrases.signs @ network.evidence
    first, inner, last = network.output @ np.maximum(hidden, 0, out=hidden).T
    total = inner.cumsum()
    scores: Floats = (last + total).take(phrases.ends) + (first + inner - total)[:, None]
    return scores + network.length.take(phrases.lengths, mode="clip")


def best_phrases(phrases: Phrases, evidence: Evidence, network: Network) -> Iterator[slice]:
    """Where the best few phrases are among the tokens, best first."""
    if not len(phrases.places):
        return
    if headline := spoken_headline(phrases, evidence):
        yield headline
    lexicon = evidence.lexicon
    scores = rate(phrases, lexicon.vectors, network)
    for _ in range(_TRIES):
        first, length = divmod(int(scores.argmax()), MOST_CONTENT_WORDS)
        if scores[first, length] == -np.inf:
            return
        start = int(phrases.places[first])
        # Only English headlines read well with no article.
        if lexicon.language != "en" and lexicon.roles[lexicon[phrases.words[start - 1]]] == Role.ARTICLE:
            start -= 1
        yield slice(start, int(phrases.places[phrases.ends[first, length]]) + 1)
        scores[first, length] = -np.inf
