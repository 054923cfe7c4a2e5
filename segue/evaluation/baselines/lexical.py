"""TextTiling (Hearst, 1997), from NLTK, and TopicTiling (Riedl and Biemann, 2012), on scikit-learn's LDA."""

import re
import unicodedata
from itertools import accumulate

import numpy as np
from nltk.tokenize import TextTilingTokenizer
from sklearn.decomposition import LatentDirichletAllocation
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS
from tqdm import tqdm

from segue.corpora.documents import Document
from segue.evaluation.baselines.blocks import Blocks, Task
from segue.evaluation.baselines.counts import counter, passages

TOPICS = 100
PASSAGES_FOR_A_TOPIC = 10


def text_tiling(document: Document) -> list[int]:
    """NLTK's, at its defaults, with each line as a paragraph. It reads only the letters a to z."""
    lines = [
        " ".join(re.sub(r"[^a-z' ]", "", unicodedata.normalize("NFKD", line.text.lower())).split()) or "-"
        for line in document.lines
    ]
    try:
        tiles = TextTilingTokenizer(stopwords=ENGLISH_STOP_WORDS).tokenize("\n\n".join(lines))
    except ValueError:  # The text is too short for its windows.
        return []
    offsets = document.offsets()
    return [offsets[breaks + 1] for breaks in accumulate(tile.count("\n\n") for tile in tiles[:-1])]


def text_tilings(task: Task) -> list[list[int]]:
    return [
        text_tiling(document) for document in tqdm(task.documents, "TextTiling", leave=False, disable=None)
    ]


def topic_tiling(task: Task) -> list[list[int]]:
    """Each word takes its likeliest topic in its document, and blocks are compared by their topic counts."""
    texts = passages(task)
    words = counter(texts)
    topics = int(np.clip(len(texts) // PASSAGES_FOR_A_TOPIC, 8, TOPICS))
    lda = LatentDirichletAllocation(topics, random_state=0).fit(words.transform(texts))
    by_topic = lda.components_ / lda.components_.sum(axis=1, keepdims=True)
    found = []
    for document in task.documents:
        blocks = Blocks.of(document)
        counts = words.transform(blocks.texts)
        used = np.unique(counts.indices)
        mixture = lda.transform(np.asarray(counts.sum(axis=0)))
        likeliest = (mixture.T * by_topic[:, used]).argmax(axis=0)
        found.append(
            task.deepest(document, blocks, counts[:, used] @ np.eye(topics, dtype=np.float32)[likeliest])
        )
    return found
