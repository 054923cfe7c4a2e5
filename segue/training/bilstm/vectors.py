"""Makes a lexicon: from the user's word vectors, from a sentence encoder, or by Skip-gram on the articles."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from segue.engine.scorer import Floats
from segue.engine.vectors import unit_length
from segue.methods.bilstm.lexicon import Lexicon, cased_words, plain_words
from segue.models.encoder import MINILM, MULTILINGUAL_MINILM
from segue.models.torch_encoder import Pretrained
from segue.schemas import BadOptions
from segue.schemas.errors import needs_extra
from segue.training.bilstm.network import SIZE
from segue.training.bilstm.recipe import Recipe

Article = Sequence[str]

MOST_WORDS = 30_000
MOST_WORDS_OF_A_FILE = 200_000
SPARE_ROWS = 1024
MOST_STOP_WORDS = 80
# Words in a smaller share of the articles carry some topic, however often they are used.
STOP_WORD_SHARE = 0.5
SKIP_GRAM = "skipgram"


class _Vocabulary(NamedTuple):
    """One language's words."""

    words: list[str]
    stop_words: set[str]
    vectors: Floats
    shares: Floats
    """[word, 1]: the share of the articles that hold it."""
    articles: list[list[int]]
    """The distinct words of each."""


def make_lexicons(languages: Sequence[Sequence[Article]], recipe: Recipe) -> list[Lexicon]:
    """A lexicon for each language's articles. They share one space, if their vectors' source has one."""
    source = (
        recipe.vectors
        or (MINILM if recipe.language == "en" and len(languages) == 1 else MULTILINGUAL_MINILM)[0]
    )
    if source == SKIP_GRAM and len(languages) > 1:
        raise BadOptions("--also needs vectors that two languages share, which skipgram cannot make")
    vocabularies = [_vocabulary(articles, source, recipe) for articles in languages]
    centred = [_centred(vocabulary) for vocabulary in vocabularies]
    whitening = _whitening(centred, vocabularies)
    # The commoner a word, the less it says of a topic.
    weighted = [
        unit_length(vectors @ whitening) * ((0.1 / (0.1 + vocabulary.shares)) ** 0.75).astype(np.float32)
        for vectors, vocabulary in zip(centred, vocabularies, strict=True)
    ]
    axes = _topical_axes(weighted, vocabularies)
    spare = 0.6 * np.random.default_rng(recipe.seed).standard_normal((SPARE_ROWS, SIZE), np.float32)
    lexicons = []
    for vectors, vocabulary in zip(weighted, vocabularies, strict=True):
        known = vectors @ axes
        known *= SIZE**0.5 / np.linalg.norm(known, axis=1).mean()
        lexicons.append(Lexicon(vocabulary.words, vocabulary.stop_words, np.concatenate([known, spare])))
    return [_borrowing(lexicons[0], lexicons[1:]), *lexicons[1:]]


def _borrowing(own: Lexicon, others: Sequence[Lexicon]) -> Lexicon:
    """Fill any room that is left with other languages' words: names and many terms are the same."""
    vectors = dict(zip(own.words, own.table, strict=False))
    for other in others:
        for word, vector in zip(other.words, other.table, strict=False):
            if len(vectors) < MOST_WORDS:
                vectors.setdefault(word, vector)
    return Lexicon(list(vectors), own.stop_words, np.vstack([*vectors.values(), own.table[-SPARE_ROWS:]]))


def _vocabulary(articles: Sequence[Article], source: str, recipe: Recipe) -> _Vocabulary:
    texts = [plain_words(" ".join(article)) for article in articles]
    spread = Counter(word for text in texts for word in dict.fromkeys(text))
    commonest = spread.most_common(MOST_STOP_WORDS)
    stop_words = {word for word, count in commonest if count >= STOP_WORD_SHARE * len(texts)}
    words = [word for word, _ in spread.most_common() if word not in stop_words][:MOST_WORDS]
    if len(words) < 2:
        raise BadOptions("the articles have too few distinct words to make word vectors from")
    if source == SKIP_GRAM:
        content = [[word for word in text if word not in stop_words] for text in texts]
        words, vectors = _skip_gram(content, recipe.seed)
    elif Path(source).is_file():
        words, vectors = _read_vectors(Path(source), words)
    else:
        # An encoder knows a name best with its capital.
        written = Counter(word for article in articles for word in cased_words(" ".join(article)))
        spellings = {word.lower(): word for word, _ in reversed(written.most_common())}
        vectors = Pretrained(source, recipe.device, recipe.bf16).embed([spellings[word] for word in words])
    rows = {word: row for row, word in enumerate(words)}
    used = [[rows[word] for word in dict.fromkeys(text) if word in rows] for text in texts]
    shares = np.array([[spread[word] / len(texts)] for word in words], np.float32)
    return _Vocabulary(words, stop_words, vectors, shares, [article for article in used if article])


def _centred(vocabulary: _Vocabulary) -> Floats:
    """Vectors of about unit length, whose mean in running text is zero."""
    shares = vocabulary.shares[:, 0] / vocabulary.shares.sum()
    centred = unit_length(vocabulary.vectors - shares @ vocabulary.vectors)
    centred -= shares @ centred
    return centred


def _whitening(tables: Sequence[Floats], vocabularies: Sequence[_Vocabulary]) -> Floats:
    """The map after which running text favours no direction."""
    covariances = [
        (vectors * (vocabulary.shares / vocabulary.shares.sum())).T @ vectors
        for vectors, vocabulary in zip(tables, vocabularies, strict=True)
    ]
    variances, axes = np.linalg.eigh(np.mean(covariances, axis=0))
    whitening: Floats = axes / np.sqrt(variances + 0.1 * variances.mean() + 1e-9)
    return whitening


def _topical_axes(tables: Sequence[Floats], vocabularies: Sequence[_Vocabulary]) -> Floats:
    """The map to the `SIZE` directions in which different words of one article agree most."""
    products = []
    for vectors, vocabulary in zip(tables, vocabularies, strict=True):
        sums = np.stack([vectors[rows].sum(axis=0) / len(rows) ** 0.5 for rows in vocabulary.articles])
        with_itself = np.zeros((len(vectors), 1), np.float32)
        for rows in vocabulary.articles:
            with_itself[rows] += 1 / len(rows)
        products.append((sums.T @ sums - (vectors * with_itself).T @ vectors) / len(sums))
    agreement, axes = np.linalg.eigh(np.mean(products, axis=0))
    agreement, axes = agreement[::-1][:SIZE].clip(0), axes[:, ::-1][:, :SIZE]
    return np.pad(
        axes * (agreement + 0.02 * agreement[0] + 1e-9) ** 0.2, ((0, 0), (0, SIZE - len(agreement)))
    )


def _skip_gram(texts: list[list[str]], seed: int) -> tuple[list[str], Floats]:
    with needs_extra("train"):
        from gensim.models import Word2Vec

    model = Word2Vec(texts, vector_size=SIZE, sg=1, window=10, min_count=1, epochs=10, seed=seed, workers=1)
    return model.wv.index_to_key[:MOST_WORDS_OF_A_FILE], model.wv.vectors[:MOST_WORDS_OF_A_FILE]


def _read_vectors(path: Path, article_words: list[str]) -> tuple[list[str], Floats]:
    """The file's commonest words, each under its first spelling, and any others that the articles use."""
    with needs_extra("train"):
        from gensim.models import KeyedVectors
        from gensim.models.fasttext import load_facebook_vectors
        from gensim.utils import open as open_compressed

    try:
        with open_compressed(str(path), "rb") as file:
            is_fasttext = file.read(4) == (793712314).to_bytes(4, "little")
        if is_fasttext:
            stored = load_facebook_vectors(str(path))
        else:
            binary = ".bin" in path.name.lower()
            stored = KeyedVectors.load_word2vec_format(
                str(path), binary=binary, unicode_errors="ignore", limit=5 * MOST_WORDS_OF_A_FILE
            )
    except (OSError, ValueError, EOFError) as error:
        raise BadOptions(f"{path} is not word2vec (text, or .bin) or fastText vectors: {error}") from error
    spellings: dict[str, str] = {}
    for key in filter(None, stored.index_to_key):
        if len(spellings) < MOST_WORDS_OF_A_FILE and len(plain := plain_words(key)) == 1:
            spellings.setdefault(plain[0], key)
    spellings = {word: word for word in article_words if word in stored} | spellings
    if not any(word in spellings for word in article_words):
        raise BadOptions(f"{path} has a vector for none of the articles' words")
    return list(spellings), stored[list(spellings.values())]
