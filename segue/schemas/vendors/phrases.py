"""What every vendor's message comes down to."""

from collections.abc import Sequence
from typing import Annotated, Any, NamedTuple

from msgspec import Meta, Struct
from msgspec.structs import replace

from segue.schemas.inputs import Name
from segue.schemas.words import close_up, split_words

# Recognisers do report times just below zero.
Time = Annotated[float, Meta(ge=-1e4, le=1e9)]
Milliseconds = Annotated[float, Meta(ge=-1e7, le=1e12)]
Label = Name | int | None

_UNKNOWN_SPEAKERS = frozenset(("", "uu", "unknown", "unidentified", "pending", "?"))
_LONGEST_WORD = 100
_CLOSING = ".,?!;:…。，、？！"


class Token(NamedTuple):
    """A word with its own times."""

    text: str
    start: float | None
    end: float | None
    speaker: Label = None


class Phrase(Struct, gc=False):
    """A stretch of speech, in seconds on its connection's clock."""

    text: str
    start: float | None = None
    end: float | None = None
    tokens: Sequence[Token] = ()
    """They lend their times and speakers to the words of `text`."""
    speaker: Label = None
    final: bool = True
    whole: bool = True
    """False if it starts or stops in mid-sentence."""
    channel: str = ""
    """Empty unless the sound has several."""
    identity: str | None = None
    """What a resent copy has in common with it, where that is not its times and text."""

    def __post_init__(self) -> None:
        self.text = self.text.strip()
        starts = [token.start for token in self.tokens if token.start is not None]
        if self.start is None and starts:
            self.start = starts[0]
        if self.end is None:
            self.end = max((token.end for token in self.tokens if token.end is not None), default=None)

    def later_by(self, seconds: float) -> "Phrase":
        def moved(time: float | None) -> float | None:
            return None if time is None else time + seconds

        tokens = [Token(text, moved(start), moved(end), speaker) for text, start, end, speaker in self.tokens]
        return replace(self, start=moved(self.start), end=moved(self.end), tokens=tokens)


class Flattened(Struct, rename=lambda name: name.replace("_", "")):
    """The base of shapes that are read from `flatten_keys`."""


def flatten_keys(value: Any) -> Any:
    """`isFinal`, `is_final` and `IsFinal` all become `isfinal`: each SDK dumps its own spelling."""
    if isinstance(value, dict):
        return {
            key.replace("_", "").lower(): flatten_keys(inner) if isinstance(inner, dict | list) else inner
            for key, inner in value.items()
        }
    return [flatten_keys(inner) for inner in value] if isinstance(value, list) else value


def known_speaker(label: Label) -> Label:
    return None if isinstance(label, str) and label.lower() in _UNKNOWN_SPEAKERS else label


def scaled(time: float | None, per_second: float) -> float | None:
    return None if time is None else time / per_second


def letters(text: str) -> str:
    return "".join(filter(str.isalnum, text))


def from_tokens(tokens: Sequence[Token], channel: str = "") -> list[Phrase]:
    """A recording that comes as one list of words, in which punctuation may stand alone."""
    words: list[Token] = []
    for token in tokens:
        if letters(token.text):
            words.append(token)
        elif words:
            words[-1] = _with_mark(words[-1], token.text.strip())
    return [
        Phrase(word.text, word.start, word.end, (), word.speaker, whole=False, channel=channel)
        for word in words
    ]


def in_time_order(phrases: list[Phrase]) -> list[Phrase]:
    """Merge a recording's channels, which come one after the other."""
    if any(phrase.start is None for phrase in phrases):
        return phrases
    return sorted(phrases, key=lambda phrase: phrase.start or 0.0)


def timed_words(phrase: Phrase) -> list[Token]:
    """The words of a phrase's text, with its tokens' times. Empty if the two do not match up."""
    tokens, words = phrase.tokens, phrase.text.split()
    if all(token.start is None for token in tokens):
        return []
    if len(words) == len(tokens) and all(map(letters, words)):
        timed = [Token(word, *token[1:]) for word, token in zip(words, tokens, strict=True)]
    else:
        timed = _match_by_letters(phrase.text, tokens)
    return _with_gaps_filled(timed, phrase)


def _match_by_letters(text: str, tokens: Sequence[Token]) -> list[Token]:
    owners = [index for index, token in enumerate(tokens) for _ in letters(token.text)]
    if len(owners) != len(letters(text)):
        return []
    timed: list[Token] = []
    position = 0
    for word in split_words(text):
        length = len(letters(word))
        if not length:
            if timed:
                timed[-1] = _with_mark(timed[-1], word)
            continue
        first, last = tokens[owners[position]], tokens[owners[position + length - 1]]
        if position and owners[position] == owners[position - 1] and len(timed[-1].text) < _LONGEST_WORD:
            timed[-1] = timed[-1]._replace(text=close_up(f"{timed[-1].text} {word}"), end=last.end)
        else:
            timed.append(Token(word, first.start, last.end, first.speaker))
        position += length
    return timed


def _with_mark(word: Token, mark: str) -> Token:
    if len(word.text) > _LONGEST_WORD:
        return word
    return word._replace(text=word.text + mark if mark[:1] in _CLOSING else f"{word.text} {mark}")


def _with_gaps_filled(words: list[Token], phrase: Phrase) -> list[Token]:
    """A word that the aligner missed lies between its neighbours."""
    following = phrase.end
    for index in reversed(range(len(words))):
        if words[index].end is None:
            words[index] = words[index]._replace(end=following)
        if words[index].start is not None:
            following = words[index].start
    for index, word in enumerate(words):
        if word.start is None:
            words[index] = word._replace(start=words[index - 1].end if index else phrase.start)
    return words
