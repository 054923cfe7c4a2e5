"""Bags of words."""

from collections.abc import Sequence
from typing import Any

from sklearn.feature_extraction.text import CountVectorizer

from segue.evaluation.baselines.blocks import Blocks, Task
from segue.methods.bilstm.lexicon import plain_words
from segue.schemas import BadEvent

PASSAGE_WORDS = 200
MOST_PASSAGES = 1000
STOP_WORD_SHARE = 0.3


def passages(task: Task) -> list[str]:
    """Unlabelled text to fit a model on: that of `train`, or else of the documents themselves."""
    texts = [
        text for document in task.train or task.documents for text in Blocks.of(document, PASSAGE_WORDS).texts
    ]
    return texts[:: max(1, -(-len(texts) // MOST_PASSAGES))]


def counter(texts: Sequence[str]) -> Any:
    """Counts the words of these texts' vocabulary, less the stop words: those that many of them hold."""
    most = max(2, round(STOP_WORD_SHARE * len(texts)))
    try:
        return CountVectorizer(analyzer=plain_words, max_df=most, dtype="float32").fit(texts)
    except ValueError as error:
        raise BadEvent("the transcripts have too few distinct words for this baseline") from error
