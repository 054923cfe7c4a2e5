"""The transcripts that a recipe names, as the engine would assemble them."""

import random
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from segue.corpora import feeds
from segue.corpora.articles import read_articles, split_articles
from segue.corpora.documents import Document, Line, read_split
from segue.engine import Options
from segue.engine.transcript.units import Unit
from segue.methods.fused.frontend import Frontend
from segue.models.encoder import Encoder
from segue.schemas import InputEvent
from segue.training.fused import bulletins
from segue.training.fused.recipe import Articles, Recipe
from segue.training.fused.recording import record

# The very nearest articles often report the same event, which is no change of topic.
RELATED_SIMILARITY = (0.3, 0.55)
EXCERPT_WORDS = 3000


class Transcript(NamedTuple):
    document: Document
    units: list[Unit]


class Source(NamedTuple):
    name: str
    share: float
    transcripts: list[Transcript]
    made_up: bool = False

    @property
    def language(self) -> str:
        return self.transcripts[0].document.language or "en"


def assembled(document: Document, events: Sequence[InputEvent] | None = None) -> Transcript:
    return Transcript(document, record(events or document.events(), Options(profile=document.profile)).units)


def training_sources(recipe: Recipe, corpora: Path, encoder: Encoder) -> list[Source]:
    # The data is the same for every seed, so that runs share their embeddings.
    sources, splices = [], []
    for name, talk in recipe.corpora.items():
        rng = random.Random(name)
        documents = read_split(corpora / name, "train")
        documents = rng.sample(documents, len(documents))[: talk.documents]
        transcripts = [assembled(document) for document in documents]
        for number in range(talk.degraded):
            transcripts += _degraded(_excerpt(documents[number % len(documents)], rng), rng)
        sources.append(Source(name, talk.share, transcripts))
        splices += [assembled(bulletins.spliced_talk(documents, name, rng)) for _ in range(talk.splices)]
    if splices and recipe.splice_share:
        sources.append(Source("splices", recipe.splice_share, splices, made_up=True))
    for name, articles in recipe.articles.items():
        transcripts = list(_bulletins(corpora / name, articles, encoder))
        sources.append(Source(name, articles.share, transcripts, made_up=True))
    return sources


def _excerpt(document: Document, rng: random.Random) -> Document:
    offsets = document.offsets()
    start = rng.randrange(max(1, offsets[-1] - EXCERPT_WORDS))
    first, end = (bisect_left(offsets, offset) for offset in (start, start + EXCERPT_WORDS))
    return replace(document, lines=document.lines[first:end] or document.lines)


def _degraded(document: Document, rng: random.Random) -> Iterator[Transcript]:
    """The document as bare words, as a wall of text or not; and now and then with word errors."""
    if rng.random() < 0.75:
        yield assembled(document, feeds.wall_of_text(document))
    else:
        yield assembled(document, feeds.word_events(feeds.without_punctuation(document)))
    if rng.random() < 0.4:
        yield assembled(feeds.with_word_errors(document, rng.uniform(0.1, 0.25), seed=1))


def _bulletins(path: Path, recipe: Articles, encoder: Encoder) -> Iterator[Transcript]:
    rng = random.Random(path.name)
    articles = [article for article in split_articles(read_articles(path))[0] if article][: recipe.articles]
    newsroom = bulletins.Newsroom(articles, _related(articles, encoder), recipe.language, rng)
    for number in range(recipe.bulletins):
        document = newsroom.bulletin(f"bulletin-{number}")
        if number < recipe.degraded:
            yield from _degraded(bulletins.on_air(document, rng) if rng.random() < 0.6 else document, rng)
        elif number < 1.5 * recipe.degraded:
            lines = bulletins.recut(bulletins.on_air(document, rng), rng)
            yield assembled(document, replace(document, lines=lines).events())
        else:
            yield assembled(bulletins.on_air(document, rng) if rng.random() < 0.5 else document)


def _related(articles: list[list[str]], encoder: Encoder) -> list[list[int]]:
    frontend = Frontend(encoder)
    openings = [assembled(Document("", [Line(text) for text in article[:4]])).units for article in articles]
    vectors = frontend.encode([unit for units in openings for unit in units]).vectors
    vectors = np.add.reduceat(vectors - vectors.mean(axis=0), np.cumsum([0, *map(len, openings)])[:-1])
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    low, high = RELATED_SIMILARITY
    return [np.flatnonzero((row > low) & (row < high)).tolist() for row in vectors @ vectors.T]
