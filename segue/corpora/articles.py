"""Written articles, concatenated into artificial topic changes."""

import random
import re
from pathlib import Path

import msgspec

from segue.corpora.documents import Document, Line, read_records, read_split
from segue.schemas import BadEvent

HELD_OUT_EVERY = 10
# A smaller file, such as NTREX, is never trained on, so all of it serves for evaluation.
FEWEST_TO_SPLIT = 200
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
    articles: list[list[str]], language: str | None, count: int = 100, seed: int = 0
) -> list[Document]:
    """Documents of 2 to 7 articles' first 20 sentences, one a line, as a recogniser would give them."""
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


def read_labelled(path: Path, split: str = "dev") -> list[Document]:
    """A corpus's split, or concatenations from a file of articles named like `wikinews_fr.jsonl.gz`."""
    if not path.is_file():
        return read_split(path, split)
    suffix = re.search(r"_([a-z]{2})\.", path.name)
    articles = [article for article in read_articles(path) if article]
    if len(articles) < 2:
        raise BadEvent(f"{path} holds fewer than two articles")
    if len(articles) >= FEWEST_TO_SPLIT:
        articles = split_articles(articles)[split != "train"]
    return concatenations(articles, suffix and suffix[1])
