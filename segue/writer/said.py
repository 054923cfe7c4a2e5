"""Checks written text against what was said."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise

from snowballstemmer import stemmer
from text_to_num import alpha2digit

from segue.engine.annotate.titles.grammar import Role, negations
from segue.engine.annotate.titles.text import squeezed
from segue.writer.speech import WORD, Speech

_NUMBER = re.compile(r"\d+(?:[.,]\d+)*")
_SCALED = re.compile(r"(?i)(\d+(?:\.\d+)?) (1000+)\b")
_SPELT_NUMBERS = ("en", "fr", "de", "es", "it", "pt", "nl")
_NEGATIONS = negations("en")
_LINKS = (Role.ARTICLE, Role.OF, Role.AND)
_NEUTRAL = frozenset(("in", "on", "at", "for", "to", "from", "with", "by", "about", "over", "as", "how"))
# Words of one family that no stemmer joins.
_FAMILIES = """death die died dies dying dead, loss lose lost, sale sell sold, choice choose chose chosen,
    win won, theft steal stole stolen, shooting shot, flight fly flew, speech speak spoke, decision decide,
    growth grow grew, explosion explode, failure fail, closure close, recovery recover, discovery discover,
    analysis analyse analyze, introduction introduce, invasion invade, collision collide,
    suspension suspend, expansion expand, child children, woman women, man men, building built,
    buying bought, writing wrote written, teaching taught, rise rose risen, fall fell, plea plead,
    injury injure, pay paid payment, response respond, comparison compare, apology apologize"""
_FAMILY = {word: family.split()[0] for family in _FAMILIES.split(",") for word in family.split()}


@lru_cache(20_000)
def stem(word: str) -> str:
    word = word.lower().replace("’", "'").removesuffix("'s").replace(".", "")
    # A stemmer holds the word that it works on, so threads cannot share one.
    root: str = stemmer("english").stemWord(word)
    return (
        _FAMILY.get(word) or _FAMILY.get(word.removesuffix("s").removesuffix("d")) or _FAMILY.get(root, root)
    )


class Said:
    """The words and numbers of one excerpt."""

    def __init__(self, speech: Speech) -> None:
        self._speech, self._lexicon = speech, speech.lexicon
        self._words = [WORD.findall(sentence.lower()) for sentence in speech.sentences]
        self._stems = [[stem(word) for word in words] for words in self._words]
        self._all_stems = {root for stems in self._stems for root in stems}
        self._numbers = set(self._numbers_in(" | ".join(speech.sentences), smallest=0))

    def lacks_name_or_number(self, text: str) -> bool:
        """Whether free prose has a name or a number that was not said."""
        return self._lacks_number(text) or any(
            stem(word[0]) not in self._all_stems and self._is_name(word) for word in WORD.finditer(text)
        )

    def supports(self, title: str) -> bool:
        """Whether an English title is made of what was said, and keeps its sense."""
        words = WORD.findall(title)
        content = [word for word in words if not self._links(word.lower())]
        roots = [stem(word) for word in content]
        return (
            bool(roots)
            and len(set(roots)) == len(roots)
            and all(map(str.isdigit, self.unsaid(title)))
            and all(first.lower() != second.lower() for first, second in pairwise(words))
            and not self._lacks_number(title)
            and not self._links(words[-1].lower())
            and not self._joins_names(title)
            and (bool(_NEGATIONS.intersection(map(str.lower, words))) or not any(map(self._denied, roots)))
        )

    def unsaid(self, title: str) -> list[str]:
        """A title's words that the speech lacks."""
        words = WORD.findall(title)
        return [word for word in words if not self._links(word.lower()) and stem(word) not in self._all_stems]

    def cohesion(self, title: str) -> float:
        """The share of a title's neighbouring words that were said in one sentence. "And" joins any two."""
        parts = [
            [stem(word) for word in WORD.findall(part) if not self._links(word)]
            for part in re.split(r" and |,", title.lower())
        ]
        met = [
            any(first in stems and second in stems for stems in self._stems)
            for part in parts
            for first, second in pairwise(part)
        ]
        return sum(met) / len(met) if met else 1.0

    def _links(self, word: str) -> bool:
        return word in _NEUTRAL or (self._lexicon.roles[self._lexicon[word]] in _LINKS and len(word) < 4)

    def _denied(self, root: str) -> bool:
        """Whether a word was only ever said after a negation, as in "not guilty"."""
        uses = [
            not _NEGATIONS.isdisjoint(words[max(0, place - 3) : place])
            for words, stems in zip(self._words, self._stems, strict=True)
            for place, other in enumerate(stems)
            if other == root
        ]
        return bool(uses) and all(uses)

    def _joins_names(self, title: str) -> bool:
        """Whether two names make a third: "Anna Silva" from Anna Hale and Tom Silva."""
        for first, second in pairwise(title.split()):
            bare = [word.removesuffix("'s").lower() for word in (first, second)]
            forms = [self._speech.form(word) or self._lexicon.usual_form(word) for word in bare if word]
            if first.isalpha() and all(form.istitle() for form in forms):
                pair = stem(first), stem(second)
                if not any(
                    root == pair[0] and pair[1] in stems[place + 1 : place + 4]
                    for stems in self._stems
                    for place, root in enumerate(stems)
                ):
                    return True
        return False

    def _is_name(self, found: re.Match[str]) -> bool:
        word, lexicon = found[0].removesuffix("'s").removesuffix("’s"), self._lexicon
        if word[0].isdigit() or (word.lower() in lexicon.small and not word.lower().endswith("day")):
            return False
        if self._speech.english:
            # Capitals prove little in a headline or at a sentence's start, so the word list has its say.
            listed = word.lower() in lexicon or word.lower().removesuffix("s") in lexicon
            usual = lexicon.usual_form(word.lower())
            return not word.islower() and (
                not usual.islower() or not (listed or _opens(found)) or _stands_out(found)
            )
        spoken = squeezed(" ".join(self._speech.sentences))
        return word[0].isupper() and not _opens(found) and squeezed(word)[:5] not in spoken

    def _lacks_number(self, text: str) -> bool:
        # "One of them" counts nothing.
        return not self._numbers.issuperset(self._numbers_in(text, smallest=2, exact=True))

    def _numbers_in(self, text: str, smallest: int, exact: bool = False) -> Iterator[str]:
        """Each number as its digits. Unless `exact`, also the years that pairs make: "nineteen ninety"."""
        if (language := self._lexicon.language) in _SPELT_NUMBERS:
            text = alpha2digit(text, language, smallest)
        text = _SCALED.sub(lambda scaled: str(round(float(scaled[1]) * int(scaled[2]))), text)
        for number in _NUMBER.findall(text):
            yield re.sub(r"[.,](?=\d{3}\b)", "", number).replace(",", ".")
        if not exact:
            yield from map("".join, re.findall(r"\b(19|20) (\d\d)\b", text))


def _opens(word: re.Match[str]) -> bool:
    return word.string[: word.start()].rstrip(" \"'“‘«¿¡")[-1:] in ("", ".", "?", "!", ":")


def _stands_out(word: re.Match[str]) -> bool:
    """Whether a capital comes in the middle of text that is not in title case."""
    return not _opens(word) and any(other.islower() and len(other) > 4 for other in word.string.split())
