"""What the title model reads of a segment. Training and serving both call `title_prompt`."""

from collections import Counter
from collections.abc import Sequence

from segue.engine.annotate.titles.model import Lexicon
from segue.engine.annotate.titles.text import spaced

# The model's time goes with its input, and more words than these add little.
OPENING_WORDS = 55
PROMPT_WORDS = 105
SENTENCE_WORDS = 40
TERMS = 8


def title_prompt(sentences: Sequence[str], lexicon: Lexicon) -> str:
    """The segment's best terms, its first words, and the later sentences that hold the most of its terms."""
    spoken = [
        [word for word in sentence.split() if word.lower().strip(",.?!") not in lexicon.fillers]
        for sentence in sentences
    ]
    terms = [_terms(sentence, lexicon) for sentence in sentences]
    uses = Counter(term.lower() for found in terms for term in found)
    weights = {term: float(lexicon.weights[lexicon[term]]) * count for term, count in uses.items()}
    forms = {term.lower(): term for found in terms for term in found}
    best = sorted(weights, key=weights.__getitem__, reverse=True)[:TERMS]

    def density(place: int) -> float:
        held = dict.fromkeys(term.lower() for term in terms[place])
        return sum(weights[term] for term in held if uses[term] > 1) / (len(spoken[place]) + 8)

    kept: dict[int, list[str]] = {}
    room = PROMPT_WORDS
    for place, words in enumerate(spoken):
        if room <= PROMPT_WORDS - OPENING_WORDS:
            break
        if terms[place]:
            kept[place] = words[:OPENING_WORDS]
            room -= len(kept[place])
    for place in sorted(range(len(spoken)), key=density, reverse=True):
        words = spoken[place][:SENTENCE_WORDS]
        if place not in kept and terms[place] and len(words) <= room:
            kept[place] = words
            room -= len(words)
    text = " ".join(word for place in sorted(kept) for word in kept[place])
    return f"{text} Keywords: {' '.join(forms[term] for term in best)}. Title:"


def _terms(sentence: str, lexicon: Lexicon) -> list[str]:
    return [word for word in spaced(sentence, "en").split() if lexicon.weights[lexicon[word.lower()]] > 0]
