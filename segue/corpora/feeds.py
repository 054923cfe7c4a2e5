"""A labelled transcript as worse feeds would deliver it. Every feed keeps the document's word offsets."""

import random
from collections.abc import Callable

from msgspec.structs import replace

from segue.corpora.articles import as_recognised
from segue.corpora.documents import Document, Line
from segue.schemas import End, InputEvent, Word
from segue.schemas.words import split_words


def _with_lines(document: Document, change: Callable[[Line], Line]) -> Document:
    return replace(document, lines=[change(line) for line in document.lines])


def without_punctuation(document: Document) -> Document:
    """Lower case, with no punctuation. A word that was all punctuation stays, to keep the offsets."""
    return _with_lines(
        document,
        lambda line: replace(
            line, text=" ".join(as_recognised(word) or "-" for word in split_words(line.text)), words=None
        ),
    )


def without_speakers(document: Document) -> Document:
    return _with_lines(document, lambda line: replace(line, speaker=None))


def without_times(document: Document) -> Document:
    return _with_lines(document, lambda line: replace(line, start=None, end=None, words=None))


def with_word_errors(document: Document, rate: float, seed: int = 0) -> Document:
    """Replace a share of the words with others from the same document."""
    rng = random.Random(f"{seed} {document.name}")
    vocabulary = [word for line in document.lines for word in split_words(as_recognised(line.text))]

    def misheard(line: Line) -> Line:
        words = [rng.choice(vocabulary) if rng.random() < rate else word for word in split_words(line.text)]
        return replace(line, text=" ".join(words), words=None)

    return _with_lines(document, misheard)


def word_events(document: Document) -> list[InputEvent]:
    """One event a word, with the corpus's word times where it has them, and else evenly spread ones."""
    events: list[InputEvent] = []
    for line in document.lines:
        words = split_words(line.text)
        spans: list[tuple[float | None, float | None]] = [(None, None)] * len(words)
        if line.words is not None and len(line.words) == len(words):
            spans = [(start, max(start, end)) for _, start, end in line.words]
        elif line.start is not None and line.end is not None and words:
            step = (line.end - line.start) / len(words)
            spans = [
                (line.start + index * step, line.start + (index + 1) * step) for index in range(len(words))
            ]
        events += [
            Word(word, start, end, line.speaker, stream=document.name)
            for word, (start, end) in zip(words, spans, strict=True)
        ]
    return [*events, End(stream=document.name)]


def wall_of_text(document: Document) -> list[InputEvent]:
    """Bare words: no lines, punctuation, speakers or times."""
    return word_events(without_speakers(without_times(without_punctuation(document))))


FEEDS: dict[str, Callable[[Document], list[InputEvent]]] = {
    "no-punctuation": lambda document: without_punctuation(document).events(),
    "word-events": word_events,
    "no-speakers": lambda document: without_speakers(document).events(),
    "no-times": lambda document: without_times(document).events(),
    "word-errors": lambda document: with_word_errors(document, 0.15).events(),
    "wall-of-text": wall_of_text,
}
