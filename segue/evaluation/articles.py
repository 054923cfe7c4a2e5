"""Written articles, concatenated into artificial topic changes."""

import random
import re
from pathlib import Path

import msgspec

from segue.evaluation.corpus import Document, Line, read_records

HELD_OUT_EVERY = 10
SENTENCES_PER_ARTICLE = 20

_SENTENCE_END = re.compile(r"(?<![A-Z][a-z]\.)(?<![A-Z]\.)(?<=[.?!])[\"”]?\s+(?=[\"“«¿]?\s?[A-ZÀ-Ý])|\n+")
_NOT_SPOKEN = re.compile(r"[^\w\s'’-]|(?<!\w)['’-]+|['’-]+(?!\w)")


class _Article(msgspec.Struct):
    text: str


def sentences(text: str) -> list[str]:
    return [sentence.strip() for sentence in _SENTENCE_END.split(text) if as_recognised(sentence)]


def as_recognised(text: str) -> str:
    """Lower case, with no punctuation."""
    return " ".join(_NOT_SPOKEN.sub("", text.lower()).split())


def read_articles(path: Path) -> list[list[str]]:
    """Each article's sentences."""
    return [sentences(article.text) for article in read_records(path, _Article)]


def split_articles(articles: list[list[str]]) -> tuple[list[list[str]], list[list[str]]]:
    """The articles to train on, and every tenth, which is held out."""
    train = [article for number, article in enumerate(articles) if number % HELD_OUT_EVERY]
    return train, articles[::HELD_OUT_EVERY]


def concatenations(
    articles: list[list[str]], language: str, count: int = 100, seed: int = 0
) -> list[Document]:
    """Documents of 2 to 7 articles' first 20 sentences, one sentence a line, as a recogniser would give them."""
    rng = random.Random(seed)
    documents = []
    for number in range(count):
        lines = [
            Line(as_recognised(sentence), boundary=position == 0)
            for article in rng.sample(articles, min(len(articles), rng.randint(2, 7)))
            for position, sentence in enumerate(article[:SENTENCES_PER_ARTICLE])
        ]
        documents.append(Document(f"articles-{number}", lines, "news", language))
    return documents
