"""Times for the frameworks that say only when a transcript was made."""

from segue.schemas.feed_state import FeedState
from segue.schemas.words import WORDS_PER_SECOND, split_words


def spoken_until(text: str, made_at: float | None, state: FeedState) -> float | None:
    """When speech ended, if its transcript was made at a Unix time. The first speech starts at zero."""
    if not made_at:
        return None
    if state.epoch is None:
        state.epoch = made_at - len(split_words(text)) / WORDS_PER_SECOND
    return round(min(max(made_at - state.epoch, 0.0), 1e9), 3)
