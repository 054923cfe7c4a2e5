"""From plain articles to a model folder."""

import gzip
import random
import shutil
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from msgspec.structs import replace
from xxhash import xxh3_64_hexdigest

from segue.corpora.articles import concatenations, read_articles, sentences, split_articles
from segue.corpora.documents import Document
from segue.engine import Options
from segue.evaluation.live import run_live
from segue.evaluation.metrics import Summary, summarise
from segue.evaluation.sweep import Sweep
from segue.methods.bilstm.lexicon import FILE, Lexicon
from segue.methods.bilstm.model import Calibration, Config, Head, Model
from segue.methods.bilstm.scorer import BilstmScorer
from segue.models.folders import write_config
from segue.schemas import BadEvent, BadOptions
from segue.training.bilstm.fit import Fit, Source
from segue.training.bilstm.network import SIZE, export
from segue.training.bilstm.recipe import Recipe
from segue.training.bilstm.samples import Rows, excerpt
from segue.training.bilstm.vectors import make_lexicons

LEAST_ARTICLES = 30
LEAST_CONTENT_WORDS = 10
# Each head is shifted so that its best cut on the validation articles falls at this confidence.
THRESHOLD = 0.3
_JSON_LINES = (".jsonl", ".jsonl.gz")
_TEXT = (".txt", ".txt.gz", ".md")


def read_folder(path: Path) -> list[list[str]]:
    """The sentences of each article in a file, or under a folder: one for each text file or JSON line."""
    articles = []
    for file in sorted(path.rglob("*")) if path.is_dir() else [path]:
        name = file.name.lower()
        if name.endswith(_JSON_LINES):
            articles += read_articles(file)
        elif name.endswith(_TEXT) and not name.startswith("."):
            try:
                with (gzip.open if name.endswith(".gz") else open)(file, "rt", encoding="utf-8-sig") as text:
                    articles.append(sentences(text.read()))
            except (OSError, EOFError, UnicodeError) as error:
                raise BadEvent(f"{file} cannot be read as UTF-8 text: {error}") from error
    return [article for article in articles if article]


def train(
    articles: list[list[str]], out: Path, recipe: Recipe, also: Sequence[list[str]] = ()
) -> dict[Head, Summary]:
    """Write a model to `out`, and judge each head live on every tenth article, which it never sees.

    `also` is articles in another language, which only add to the training.
    """
    if len(articles) < LEAST_ARTICLES:
        raise BadOptions(
            f"found {len(articles)} articles, and training needs {LEAST_ARTICLES} or more (a thousand, "
            "to be good): give .txt files of one article each, or .jsonl with a `text` on each line"
        )
    if recipe.device == "cuda" and not torch.cuda.is_available():
        raise BadOptions("--device cuda needs a GPU that torch can use")
    seen, held_out = split_articles(articles)
    training, validation = split_articles(seen)
    # Another recipe, or other articles, must not resume from this run's files.
    identity = repr((recipe._replace(rounds=0, heads=()), articles, also))
    work = out / f"unfinished-{xxh3_64_hexdigest(identity.encode())}"
    languages = {work / "also": split_articles(list(also))[0]} if also else {}
    if not (work / FILE).exists():
        own, *others = make_lexicons([seen, *languages.values()], recipe)
        for folder, lexicon in [*zip(languages, others, strict=True), (work, own)]:
            lexicon.write(folder)
    sources = [_source(part, folder, recipe) for folder, part in [(work, training), *languages.items()]]
    config = Config(language=recipe.language, size=SIZE, heads={})
    for head in recipe.heads:
        export(Fit(head, recipe, work).run(sources, _source(validation, work, recipe)), work, head)
        write_config(work, replace(config, heads={head: Calibration()}))
        config.heads[head] = _calibration(Model(work, head), validation, recipe)
    for file in [work / FILE, *work.glob("*.onnx")]:
        shutil.copyfile(file, out / file.name)
    write_config(out, config)
    shutil.rmtree(work)
    return {head: _judge(Model(out, head), _documents(held_out, recipe.language)) for head in recipe.heads}


def _source(articles: list[list[str]], folder: Path, recipe: Recipe) -> Source:
    lexicon = Lexicon.read(folder)
    encoded = ([rows for sentence in article if (rows := lexicon.rows(sentence))] for article in articles)
    usable: list[Rows] = [rows for rows in encoded if sum(map(len, rows)) >= LEAST_CONTENT_WORDS]
    if len(usable) < 2:
        raise BadOptions(f"too few articles have {LEAST_CONTENT_WORDS} or more words that are not stop words")
    return Source(torch.from_numpy(lexicon.table).to(recipe.device), usable)


def _documents(articles: list[list[str]], language: str) -> list[Document]:
    return concatenations(articles, language, min(300, 2 * len(articles)))


def _calibration(model: Model, articles: list[list[str]], recipe: Recipe) -> Calibration:
    rng = random.Random(recipe.seed)
    excerpts = [excerpt(article, recipe.midway, rng) for article in articles]
    documents = _documents(articles + excerpts, recipe.language)
    sweep = Sweep(documents, Options(method="bilstm", profile="news"), BilstmScorer(model, offline=False))
    # Among short articles, a boundary can be every third gap.
    cuts = np.quantile(sweep.scores(), np.linspace(0.6, 0.99, 40))
    f1 = [summarise(sweep.tallies(cut)).f1 for cut in cuts.tolist()]
    # Neighbouring cuts vote too: the very best one is partly luck.
    best = cuts[np.convolve(f1, np.ones(3), "same").argmax()]
    return Calibration(round(float(best - np.log(THRESHOLD / (1 - THRESHOLD))), 3), THRESHOLD)


def _judge(model: Model, documents: list[Document]) -> Summary:
    scorer = BilstmScorer(model, offline=False)
    results = run_live(documents, Options(method="bilstm", profile="news"), load=lambda _: scorer)
    return summarise([result.tally for result in results])
