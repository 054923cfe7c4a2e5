"""Knows a reporter's sign-off, which belongs to the story that it ends."""

import re
from collections.abc import Sequence

from segue.engine.transcript.units import Unit

_NAME = r"(?!(?:The|An|In|To|Now|And|Next|Good|Thanks?|Hello|Welcome)\b)[A-Z][\w-]*[a-z] [A-Z][\w'’-]+"
_PLACE = r"(?:the )?[A-Z][\w.'’-]*(?: [A-Z][\w.'’-]*){0,3}"
_SIGN_OFF = re.compile(
    # With capitals, a name and a station or a place are enough. With none, "reporting" must show it.
    rf"{_NAME}(?:,? (?:there|reporting))?(?:(?:,|,? (?:in|from|for|at)) {_PLACE}){{0,2}}\."
    r"|(?i:(?!(?:the|we|i|they|it|is|are)\b)[\w'’-]+ (?!(?:is|are|was|were)\b)[\w'’-]+,? reporting"
    r"(?: (?:there|(?:from|for|in)(?: [\w.'’-]+){1,3}))?\.?)"
)


def opens_on_sign_off(view: Sequence[Unit]) -> bool:
    """Whether the first of some units is a whole sign-off, with a new sentence after it."""
    return len(view) > 1 and view[0].opens and view[1].opens and bool(_SIGN_OFF.fullmatch(view[0].text))
