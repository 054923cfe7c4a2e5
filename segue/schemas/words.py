"""What counts as a word, for offsets and for the clock of untimed speech."""

import re

WORDS_PER_SECOND = 2.6

_HAN_AND_KANA = (
    "\u3005\u3007\u3040-\u30ff\u31f0-\u31ff\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\uff66-\uff9f"
    "\U00020000-\U000323af"
)
_UNSPACED = re.compile(f"[{_HAN_AND_KANA}]")
_WORD = re.compile(f"[{_HAN_AND_KANA}]|[^\\s{_HAN_AND_KANA}]+")
_ADDED_SPACE = re.compile(f"(?<=[{_HAN_AND_KANA}]) (?=[{_HAN_AND_KANA}])")


def split_words(text: str) -> list[str]:
    """Split at white space, and count each Han or kana character as a word."""
    if text.isascii() or not _UNSPACED.search(text):
        return text.split()
    return _WORD.findall(text)


def close_up(text: str) -> str:
    """Take out the spaces that joining split words put between Han or kana characters."""
    return text if text.isascii() else _ADDED_SPACE.sub("", text)
