"""Notices speech that is plainly not in a model's language."""

from collections.abc import Sequence
from functools import cache

from msgspec import Struct

from segue.engine.transcript.units import Unit

SAMPLE_WORDS = 150
# Speech in the language holds 15% or more of its marker words; speech in another, under 2%.
LEAST_MARKER_SHARE = 0.04

# Very common words that are rare in neighbouring languages, and digits for people who read numbers out.
_MARKERS = {
    "en": "the and to of that it you this with for have be are but not they what from has at yeah it's "
    "he she his her will would okay can we one two three four five",
    "fr": "le les et est une du qui dans pour pas sur au avec ce cette sont c'est c’est nous vous été aux",
}


@cache
def _markers_of(*languages: str) -> frozenset[str]:
    return frozenset(word for language in languages for word in _MARKERS[language].split())


class LanguageCheck(Struct, array_like=True, gc=False):
    """Samples a stream's opening words, and again now and then: a channel can change language."""

    next_offset: int = 0
    heard: int = 0
    markers: int = 0
    warned: bool = False

    def mismatch(self, unit: Unit, declared: str | None, served: Sequence[str] | None) -> str | None:
        """Take in a unit at or past `next_offset`. Returns a message, once, if the model does not fit."""
        if served is None or self.warned or (declared in served and declared not in _MARKERS):
            self.next_offset = unit.offset + 20 * SAMPLE_WORDS
            return None
        if declared is not None and declared not in served:
            return self._warn(f"the stream's language is '{declared}'", served)
        if not all(language in _MARKERS for language in served):
            return None
        words = [word.strip(".,?!") for word in unit.text.lower().split()]
        self.heard += len(words)
        self.markers += sum(map(_markers_of(*served).__contains__, words))
        if self.heard < SAMPLE_WORDS:
            return None
        foreign = self.markers < LEAST_MARKER_SHARE * self.heard
        self.next_offset, self.heard, self.markers = unit.offset + 20 * SAMPLE_WORDS, 0, 0
        return self._warn("the speech seems to be in another language", served) if foreign else None

    def _warn(self, finding: str, served: Sequence[str]) -> str:
        self.warned = True
        return (
            f"the model serves {', '.join(served)}, but {finding}, so its chapters will be poor: "
            "set the language with the default model, or use the multilingual model"
        )
