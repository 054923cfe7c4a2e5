"""Tells whole sentences from the fragments that captions and recognisers cut them into."""

import re

_SENTENCE_END = re.compile(r"[.?!…。？！؟।][\"')\]»”’」]{0,3}$")


def ends_sentence(text: str) -> bool:
    return _SENTENCE_END.search(text.rstrip()[-4:]) is not None


class Sentences:
    """Follows a run of pieces of text."""

    def __init__(self) -> None:
        self._finished = True
        self._speaker: object = None

    def is_whole(self, text: str, speaker: object) -> bool:
        """Whether the next piece both opens and ends a sentence."""
        opens = self._finished or speaker != self._speaker
        self._finished, self._speaker = ends_sentence(text), speaker
        return opens and self._finished
