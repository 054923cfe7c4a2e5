"""Makes words of the fragments that some recognisers send, which may stop anywhere in a word."""

from collections.abc import Iterable

from segue.schemas.feed_state import FeedState, Turn
from segue.schemas.vendors.phrases import Phrase, Token
from segue.schemas.words import split_words

_LONGEST_WORD = 100


def add_fragments(fragments: Iterable[Token], state: FeedState) -> list[Phrase]:
    """The words that some fragments complete. The last waits in `state.unsent`: more of it may come."""
    phrases = []
    for fragment in fragments:
        held = state.unsent
        if held is not None and not _continues(held, fragment):
            phrases += release(state)
        held = state.unsent = state.unsent or Turn(fragment.start, speaker=fragment.speaker)
        held.text += fragment.text
        held.end = held.end if fragment.end is None else fragment.end
        if not held.text.strip():
            state.unsent = None
        elif len(held.text) > _LONGEST_WORD and " " in held.text.strip():
            # A fragment may be many words, and only the last of them is in doubt.
            phrases += release(state)
    if state.unsent is not None and state.unsent.text[-1:].isspace():
        phrases += release(state)
    return phrases


def release(state: FeedState) -> list[Phrase]:
    """The speech that waits, as final."""
    held, state.unsent = state.unsent, None
    if held is None:
        return []
    return [Phrase(held.text, held.start, held.end, speaker=held.speaker, whole=held.done)]


def waiting(state: FeedState, guesses: Iterable[Token] = ()) -> list[Phrase]:
    """The speech that waits and the recogniser's guesses after it, as a partial, so that none is lost."""
    held = state.unsent
    tokens = [*([] if held is None else [Token(held.text, held.start, held.end)]), *guesses]
    text = "".join(token.text for token in tokens)
    return [Phrase(text, tokens[0].start, tokens[-1].end, final=False)] if text.strip() else []


def _continues(held: Turn, fragment: Token) -> bool:
    first = fragment.text[:1]
    if first.isspace() or held.text[-1:].isspace() or len(held.text) > _LONGEST_WORD:
        return False
    # Han and kana have no spaces, and each character is a word.
    return not first.isalnum() or (
        held.speaker == fragment.speaker and len(split_words(held.text[-1] + first)) == 1
    )
