"""Tells from the speech whether it is English, French or something else, which is what chooses a model."""

from collections.abc import Container, Sequence

from msgspec import Struct

from segue.schemas.words import split_words

OTHER = "mul"
"""The language tag of speech that is in neither."""
SAMPLE_WORDS = 30
# A channel can change language. One sample may be a list of names, so a change takes two in a row.
WORDS_BETWEEN_SAMPLES = 400
# Speech in the language holds about a quarter of marker words; speech in another, a few that look alike.
SURE_SHARE, FOREIGN_SHARE = 0.13, 0.05
# Lists and terse notes have no markers, but their words are English.
KNOWN_SHARE = 0.6

# Very common words that are rare in neighbouring languages, and digits for people who read numbers out.
_MARKERS = {
    "en": frozenset(
        [
            "the",
            "and",
            "to",
            "of",
            "that",
            "it",
            "you",
            "this",
            "with",
            "for",
            "have",
            "be",
            "are",
            "but",
            "not",
            "they",
            "what",
            "from",
            "has",
            "at",
            "yeah",
            "it's",
            "she",
            "his",
            "her",
            "would",
            "can",
            "we",
            "one",
            "two",
            "three",
            "four",
            "five",
            "six",
            "seven",
            "eight",
            "nine",
            "zero",
            "oh",
            "um",
            "uh",
            "were",
            "been",
            "there",
            "their",
            "our",
            "your",
            "i'm",
            "don't",
            "that's",
            "we're",
            "just",
            "about",
            "know",
            "think",
            "yes",
            "right",
            "good",
            "hello",
            "thank",
            "thanks",
            "going",
            "how",
            "who",
            "when",
            "which",
            "said",
            "after",
            "today",
            "welcome",
        ]
    ),
    "fr": frozenset(
        [
            "le",
            "les",
            "et",
            "est",
            "une",
            "du",
            "qui",
            "dans",
            "pour",
            "pas",
            "sur",
            "au",
            "avec",
            "ce",
            "cette",
            "sont",
            "c'est",
            "c’est",
            "nous",
            "vous",
            "été",
            "aux",
            "des",
        ]
    ),
}
_CHARACTERS_A_SAMPLE = 2000


class Language(Struct, frozen=True, gc=False):
    heard: str | None = None
    rival: str | None = None
    """What the latest sample was, if it was not `heard`."""
    next_offset: int = 0
    """No sample is taken before this."""
    counts: tuple[int, int, int, int] = (0, 0, 0, 0)
    """Of the sample so far: its words, English markers, French markers, and words of the English lexicon."""

    def after(self, text: str, offset: int, english_words: Container[str]) -> "Language":
        """What is known once some more speech is sampled."""
        words = [word.strip(".,?!") for word in split_words(text[:_CHARACTERS_A_SAMPLE].lower())]
        words = [word for word in words if word[:1].isalpha()]
        count, english, french, known = counts = (
            self.counts[0] + len(words),
            self.counts[1] + sum(map(_MARKERS["en"].__contains__, words)),
            self.counts[2] + sum(map(_MARKERS["fr"].__contains__, words)),
            self.counts[3] + sum(map(english_words.__contains__, words)),
        )
        if count < SAMPLE_WORDS * (1 if self.heard is None else 2):
            return Language(self.heard, self.rival, 0, counts)
        if max(english, french) >= SURE_SHARE * count:
            found = "en" if english >= french else "fr"
        elif known >= KNOWN_SHARE * count:
            found = "en"
        elif english < FOREIGN_SHARE * count or count >= 4 * SAMPLE_WORDS:
            found = OTHER
        else:
            return Language(self.heard, self.rival, 0, counts)
        if self.heard in (None, found) or self.rival == found:
            return Language(found, None, offset + WORDS_BETWEEN_SAMPLES)
        return Language(self.heard, found)


def misfit(declared: str | None, heard: str | None, served: Sequence[str] | None) -> str | None:
    """Why a model that serves some languages does not fit a stream, if it does not."""
    if served is None:
        return None
    serves = f"the model serves {', '.join(served)}"
    if declared is not None and declared not in served:
        return f"{serves}, but the stream's language is '{declared}'"
    if heard is None or heard in served or (heard == OTHER and not set(_MARKERS).issuperset(served)):
        return None
    return f"{serves}, but the speech seems to be in another language"
