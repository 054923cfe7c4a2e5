"""Trains the title model, on corpora whose licences let the weights ship."""

import random
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from safetensors.numpy import save

from segue.corpora.documents import Document, read_split
from segue.corpora.feeds import without_punctuation
from segue.engine.annotate.titles.grammar import Role
from segue.engine.annotate.titles.model import Floats, Lexicon
from segue.engine.annotate.titles.text import spaced
from segue.evaluation.titles import Topic, headlined_articles, stem, topics
from segue.models.folders import write_config
from segue.models.title_model import METHOD, WEIGHTS_FILE, Config, read_titles
from segue.training.titles.broadcast import as_broadcast
from segue.training.titles.examples import Example, examples, title_stems
from segue.training.titles.network import PhraseRater, fit, term_weights
from segue.training.titles.words import Words, count_words, role_features

# How much each corpus's titles count. AMI's come from a short fixed list, and Optech's are often read out.
SPEECH = {"ami": 0.5, "icsi": 1.0, "qmsum_committee": 1.5, "syntax_podcast": 1.0, "optech_podcast": 0.5}
ARTICLES = {"en": 2.5, "fr": 1.0}
# The share of documents also seen with no word statistics, as a language without any is.
BLIND_SHARE = 0.3


class Source(NamedTuple):
    documents: Sequence[Document]
    language: str
    weight: float


def read_sources(corpora: Path) -> list[Source]:
    sources = [Source(read_split(corpora / name, "train"), "en", weight) for name, weight in SPEECH.items()]
    for language, weight in ARTICLES.items():
        path = corpora / "articles" / f"wikinews_{language}.jsonl.gz"
        sources.append(Source(headlined_articles(path, language, held_out=False), language, weight))
    return sources


def train(sources: Sequence[Source], out: Path, epochs: int) -> PhraseRater:
    torch.manual_seed(0)
    torch.set_num_threads(1)
    found = [[list(topics(document)) for document in source.documents] for source in sources]
    texts: dict[str, list[list[str]]] = {}
    for source, documents in zip(sources, found, strict=True):
        texts.setdefault(source.language, []).append([_text(topic) for each in documents for topic in each])
    words = {language: count_words(corpora, language) for language, corpora in texts.items()}
    features = np.concatenate([role_features(), *(each.features for each in words.values())])
    sizes = [len(each.written) for each in words.values()]
    first_rows = dict(zip(words, np.cumsum([len(Role), *sizes]).tolist(), strict=False))
    rater = PhraseRater(
        features, [False] * len(Role) + [flag for each in words.values() for flag in each.common]
    )

    # Each stage reads what the one before it saved, through the engine's own code.
    _save(out, words, np.ones(len(features), np.float32), rater)
    model = read_titles(out)
    uses = [
        (*_term_uses(topic, model.lexicon(source.language), first_rows[source.language]), source.weight)
        for source, documents in zip(sources, found, strict=True)
        for each in documents
        for topic in each
        if topic.title
    ]
    weights = term_weights(features, [topic for topic in uses if topic[1]])
    weights[: len(Role)] = np.median(weights)
    _save(out, {}, weights, rater)
    blind = read_titles(out)
    _save(out, words, weights, rater)
    model = read_titles(out)

    def source_examples(
        source: Source, documents: list[list[Topic]], rng: random.Random
    ) -> Iterator[Example]:
        language = source.language
        for document, clean in zip(source.documents, documents, strict=True):
            if any(topic.title for topic in clean):
                plain = list(topics(without_punctuation(document)))
                views = [(clean, model, 1.0), (plain, model, 0.5)]
                if rng.random() < BLIND_SHARE:
                    views.append((rng.choice([clean, plain]), blind, 1.0))
                for view, seen_by, share in views:
                    yield from examples(
                        view, language, seen_by, features, first_rows[language], share * source.weight
                    )

    rng = random.Random(0)
    lessons = list(zip(sources, found, strict=True))
    for source in sources:
        if source.documents[0].profile == "news":
            stories = as_broadcast(source.documents, source.language, rng)
            lessons.append((source._replace(documents=stories), [list(topics(story)) for story in stories]))
    fit(rater, [each for lesson in lessons for each in source_examples(*lesson, rng)], epochs)
    _save(out, words, weights, rater)
    return rater


def _text(topic: Topic) -> str:
    return "".join(("\n" if unit.opens else " ") + unit.text for unit in topic.units)


def _term_uses(topic: Topic, lexicon: Lexicon, first_row: int) -> tuple[Counter[int], set[int]]:
    """The uses of each content word's row, and the rows of those that are in the title."""
    wanted = title_stems(topic.title or "", lexicon)
    counts = Counter(spaced(_text(topic), lexicon.language).lower().split())
    uses, title = Counter[int](), set()
    for word, count in counts.items():
        if (row := lexicon[word]) >= len(Role) and lexicon.roles[row] == Role.CONTENT:
            uses[row + first_row - len(Role)] += count
            if stem(word) in wanted:
                title.add(row + first_row - len(Role))
    return uses, title


def _save(out: Path, words: dict[str, Words], weights: Floats, rater: PhraseRater) -> None:
    write_config(out, Config(method=METHOD, languages=list(words)))
    table = np.column_stack([weights, rater.vectors().detach().numpy()]).astype(np.float16)
    arrays = {"roles": table[: len(Role)], **rater.exported()._asdict()}
    start = len(Role)
    for language, each in words.items():
        (out / f"{language}.txt").write_text(
            f"{' '.join(each.written)}\n{' '.join(each.pairs)}\n", "utf-8", newline="\n"
        )
        arrays[language] = table[start : start + len(each.written)]
        start += len(each.written)
    (out / WEIGHTS_FILE).write_bytes(save(arrays))
