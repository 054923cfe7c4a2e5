"""A segment's names and terms, each of them whole."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise

from segue.engine.annotate.titles.glossary import terms_in
from segue.engine.annotate.titles.text import squeezed
from segue.writer.said import stem
from segue.writer.speech import WORD, Speech

MOST_TAGS = 6
NAME_WORDS = 4
_JOINERS = frozenset(("of", "de", "del", "la", "van", "von", "bin", "al", "&"))


def tags(speech: Speech, title: str) -> list[str]:
    """The best first: what the glossary has, what the title has, and what is said again and again."""
    lexicon, titled = speech.lexicon, {stem(word) for word in WORD.findall(title)}
    uses: Counter[str] = Counter()
    names: set[str] = set()
    for run in _runs(speech):
        for is_name, words in _parts(run):
            if is_name:
                names.add(" ".join(words))
                uses[" ".join(words)] += 1
            else:
                uses.update([*words, *map(" ".join, pairwise(words))])
    said = " ".join(speech.sentences)
    listed = list(terms_in(said, speech.glossary))
    stems = Counter(stem(word) for word in WORD.findall(said))

    scores: dict[str, float] = {}
    for term, count in uses.items():
        words = WORD.findall(term)
        in_title = titled.issuperset(map(stem, words))
        if term in names or (len(term) > 3 and (count > 1 or in_title) and _may_be_noun(term, speech)):
            weight = max(float(lexicon.weights[lexicon[word.lower()]]) for word in words)
            count = max(stems[stem(words[-1])], count) if term in names else count
            scores[term] = (
                (0.1 + weight) * count**0.7 * min(len(words), 2) * (1 + in_title + (term in names) / 2)
            )
    chosen: list[str] = []
    for term in [*listed, *sorted(scores, key=scores.__getitem__, reverse=True)]:
        roots = set(map(stem, WORD.findall(term)))
        # A part of a name gives way to the whole, wherever that ranks.
        whole = any(term != name and f" {term} " in f" {name} " for name in names) and term not in listed
        if not whole and not any(roots & set(map(stem, WORD.findall(other))) for other in chosen):
            chosen.append(term)
    return chosen[:MOST_TAGS]


def _runs(speech: Speech) -> Iterator[list[str]]:
    """Words that follow each other with no punctuation or small word between them, but for a name's own."""
    small = speech.lexicon.small
    for sentence in speech.sentences:
        run: list[str] = []
        for place, token in enumerate(sentence.split()):
            found = list(WORD.finditer(token))
            word = token[found[0].start() : found[-1].end()].replace("’", "'") if found else token
            if speech.lexicon.language in ("fr", "it") and "'" in word[:6]:
                yield run
                run, word = [], word.partition("'")[2]
            bare = word.removesuffix("'s")
            if not place and bare.istitle():
                bare = speech.form(bare) or speech.lexicon.usual_form(bare.lower())
                following = sentence.split()[1:2]
                pair = f"{bare}_{following[0].strip('.,')}".lower() if following else ""
                bare = bare.capitalize() if pair in speech.lexicon.pairs else bare
            fits = (
                len(squeezed(bare)) > 1
                and bare[0].isalpha()
                and (bare.lower() not in small or bare.isupper())
            )
            if (fits and ("'" not in bare or bare[:3].isupper())) or (run and bare in _JOINERS):
                run.append(bare)
                if token.endswith(bare):
                    continue
            yield run
            run = []
        yield run


def _parts(run: Sequence[str]) -> Iterator[tuple[bool, list[str]]]:
    """Split a run into names and other words."""
    named = [not word.islower() and word != "&" for word in run]
    for place, word in enumerate(run[1:-1], 1):
        named[place] |= word in _JOINERS and named[place - 1] and named[place + 1]
    start = 0
    for end in range(1, len(run) + 1):
        if end == len(run) or named[end] != named[start] or (run[end] in _JOINERS and not named[end]):
            words = [word for word in run[start:end] if named[start] or word not in _JOINERS]
            if words and (not named[start] or len(words) <= NAME_WORDS):
                yield named[start], words
            start = end + (end < len(run) and run[end] in _JOINERS and not named[end])


def _may_be_noun(term: str, speech: Speech) -> bool:
    """A short word that the word list lacks is most likely one that was broken off."""
    if speech.english and term.endswith(("ed", "ly")):
        return False
    return len(term) > 5 or term in speech.lexicon or term.removesuffix("s") in speech.lexicon
