"""Writes a chosen phrase, and the keywords, as a reader expects them."""

import math
import re
from itertools import islice

from segue.engine.annotate.titles.digest import Evidence
from segue.engine.annotate.titles.grammar import Role
from segue.engine.annotate.titles.model import PROPER
from segue.engine.annotate.titles.phrases import Phrases, with_negations
from segue.engine.annotate.titles.text import clip, spaced
from segue.schemas.words import close_up

KEYWORDS = 5
TITLE_BYTES = 90
_PLAIN_WORDS = 6
_KEYWORD_WORDS = 3
_NAME_WORDS = 4
_NAME_STARTS = frozenset(("san", "santa", "los", "las", "el", "al", "st", "st.", "new", "hong", "sri", "abu"))
_NAMES = ("will", "may", "guy")
_CONTRACTION = re.compile(r"'(?:ll|d|ve|re|t|m)$|^-|-$")


class Writer:
    """Words one segment's title and keywords."""

    def __init__(self, evidence: Evidence, phrases: Phrases) -> None:
        self._lexicon, self._counts = evidence.lexicon, evidence.counts
        self._terms = [term for term in islice(evidence.counts, KEYWORDS + 3) if self._is_whole(term)]
        self._tokens, self._words = phrases.tokens, phrases.words
        # Captions in capitals still hold a few small letters, as in "McCAIN".
        sample = evidence.opening[:80].split()
        self._shouted = sum(map(str.isupper, sample)) > 2 * sum(map(str.islower, sample)) + 1 or (
            evidence.opening.isupper()
        )
        self._cased = not (self._shouted or evidence.opening.islower())

    def title(self, span: slice) -> str:
        """A phrase without its hesitations and stutters."""
        tokens: list[str] = []
        words: list[str] = []
        for token, word in zip(self._tokens[span], self._words[span], strict=True):
            if word not in self._lexicon.fillers:
                if words and self._restarts(words[-1], word):
                    del tokens[-1], words[-1]
                tokens.append(token)
                words.append(word)
                if words[-2:] == words[-4:-2]:
                    del tokens[-2:], words[-2:]
        title = clip(self._written(tokens, words), TITLE_BYTES)
        # "iPhone" keeps its small letter.
        return title if title[1:2].isupper() else title[:1].upper() + title[1:]

    def plain_title(self) -> str:
        """For speech with no content word: its longest clause's first words, if any says more than "okay"."""
        lexicon, best, start = self._lexicon, slice(0, 0), 0
        for place, word in enumerate(self._words):
            role = int(lexicon.roles[lexicon[word]])
            if role >= Role.COMMA:
                if min(place - start, _PLAIN_WORDS) > max(best.stop - best.start, 2):
                    best = slice(start, min(place, start + _PLAIN_WORDS))
                start = place + 1
            elif place == start and role in (Role.FILLER, Role.VAGUE):
                start += 1
        return self.title(best)

    def keywords(self) -> list[str]:
        """The best terms. Those that were said together, like a name, make one keyword."""
        words, keywords = self._words, []
        # A plural or a possessive is no new keyword.
        unused = dict.fromkeys({term.rstrip("'s"): term for term in reversed(self._terms)}.values(), True)
        for term in self._terms:
            if not unused.pop(term, False):
                continue
            try:
                start = words.index(term)
            except ValueError:
                keyword = self._written([term], [term])
            else:
                end = start + 1
                # With no word statistics, only repetition shows that two words belong together.
                longest = _KEYWORD_WORDS if self._lexicon.written else min(self._counts[term], 2)
                while end - start < longest and unused.pop(words[end], False):
                    end += 1
                while end - start < longest and unused.pop(words[start - 1], False):
                    start -= 1
                while end - start < _NAME_WORDS and self._one_name(end - 1):
                    unused.pop(words[end], False)
                    end += 1
                while end - start < _NAME_WORDS and self._one_name(start - 1):
                    start -= 1
                    unused.pop(words[start], False)
                keyword = self._written(self._tokens[start:end], words[start:end])
            # The first half of a name, such as "San", is no keyword.
            if keyword.lower() not in _NAME_STARTS:
                keywords.append(clip(keyword.removesuffix("'s"), TITLE_BYTES))
            if len(keywords) == KEYWORDS:
                break
        return keywords

    def repeats_itself(self, title: str) -> bool:
        """Whether a title uses a content word twice, as a speaker does who starts again."""
        content = [word for word in title.lower().split() if word not in self._lexicon.small]
        return len(set(content)) < len(content)

    def better(self, title: str, first_title: str) -> str:
        """The first title, if the closed segment's own words have it and bear it out better than `title`."""
        wanted = spaced(first_title, self._lexicon.language).split()
        if wanted and self._support(wanted) > self._support(title.lower().split()):
            for start, word in enumerate(self._words):
                span = slice(start, start + len(wanted))
                if word == wanted[0] and self._words[span] == wanted:
                    return self.title(with_negations(span, self._words, self._lexicon))
        return title

    def _support(self, words: list[str]) -> float:
        lexicon = self._lexicon
        return sum(
            float(lexicon.weights[lexicon[word]]) * math.sqrt(self._counts.get(word, 0.5))
            for word in dict.fromkeys(words)
        )

    def _is_whole(self, term: str) -> bool:
        """Not a bare number, a contraction, or the start of a word that was broken off."""
        if term.isdigit() or _CONTRACTION.search(term):
            return False
        return (
            len(term) > 2
            or not term.isascii()
            or not term.isalpha()
            or self._lexicon.usual_form(term).isupper()
        )

    def _one_name(self, place: int) -> bool:
        """Whether the words at `place` and after it are parts of one name."""
        lexicon, words = self._lexicon, self._words[place : place + 2]
        if "_".join(words) in lexicon.pairs:
            return True
        # German gives every noun a capital.
        if not self._cased or lexicon.language == "de" or not lexicon.small.isdisjoint(words):
            return False
        return all(token.istitle() and token.isalpha() for token in self._tokens[place : place + 2])

    def _restarts(self, earlier: str, word: str) -> bool:
        """Whether a speaker broke off `earlier` to say `word`: "the the", "univ universal"."""
        if earlier[:3] != word[:3]:
            return False
        return earlier == word or (
            earlier.isalpha()
            and earlier.startswith(word[: len(earlier) - 2])
            and earlier not in self._lexicon
        )

    def _written(self, tokens: list[str], words: list[str]) -> str:
        lexicon = self._lexicon
        if self._cased:
            # A small word has its capital from a sentence's start, unless it is in a name: "Will Smith".
            forms = [
                word
                if word in lexicon.small
                and token.istitle()
                and len(word) > 1
                and not (word in _NAMES or PROPER.fullmatch(word))
                else token
                for token, word in zip(tokens, words, strict=True)
            ]
        else:
            forms = lexicon.usual_forms(words)
        text = " ".join(forms).replace(" ,", ",")
        return close_up(text.replace("' ", "'") if lexicon.language in ("fr", "it") else text).rstrip("'")
