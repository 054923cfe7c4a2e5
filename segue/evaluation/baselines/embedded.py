"""TextTiling on Sentence-BERT vectors (Solbiati et al., 2021)."""

from collections.abc import Iterator

from tqdm import tqdm

from segue.engine.scorer import Floats
from segue.evaluation.baselines.blocks import Blocks, Task
from segue.models.encoder import MINILM, MULTILINGUAL_MINILM, shared_encoder


def embedded_blocks(task: Task) -> Iterator[tuple[Blocks, Floats]]:
    for document in tqdm(task.documents, "embedding", leave=False, disable=None):
        blocks = Blocks.of(document)
        encoder = shared_encoder(*(MINILM if document.language in (None, "en") else MULTILINGUAL_MINILM))
        yield blocks, encoder.embed(blocks.texts)


def bert_tiling(task: Task) -> list[list[int]]:
    return [
        task.deepest(document, *embedded)
        for document, embedded in zip(task.documents, embedded_blocks(task), strict=True)
    ]
