"""The peers, each set up as well as we know how.

Each public function runs in its own process and imports only what its peer needs, to be fair on memory.
"""

from collections.abc import Callable, Sequence
from functools import cache, partial
from itertools import accumulate
from statistics import median
from typing import Any, NamedTuple

import numpy as np
from platformdirs import user_cache_path

from segue.bench.compare import Run, slowest, words_of
from segue.bench.speech import MEETINGS, Setup, opening, options_of
from segue.bench.timing import resident_bytes, timed
from segue.corpora.documents import Document
from segue.engine.options import DEFAULT_DELAYS
from segue.engine.scorer import Floats
from segue.evaluation.metrics import Summary, summarise, tally
from segue.models.encoder import MINILM
from segue.schemas.words import WORDS_PER_SECOND, split_words

KERNEL_CPD = "ruptures KernelCPD"
SLIDING_KERNEL_CPD = "ruptures KernelCPD, sliding"
MINILM_TORCH = "MiniLM-L6 alone, torch, batches of 32"
ROBERTA = "RoBERTa-base alone, one at a time"
TORCH_BILSTM = "BiLSTM in torch, one stream"

POTION = "minishlab/potion-base-8M"
COUNT_RATIOS = (0.7, 1.4)
WINDOW_LINES = 30
TORCH_BILSTM_WORDS = 4000


class Found(NamedTuple):
    offsets: Sequence[int]
    reruns: Sequence[float] = ()
    """From a live peer: the CPU-seconds of each rerun."""
    delays: Sequence[float] = ()


class Segmenter(NamedTuple):
    segment: Callable[[Document, Any], Found]
    setting: str
    values: Sequence[float]
    """Each is tried on each corpus, and the best is reported."""
    words: int | None = None
    """For a slow one: how many words of each corpus to use, in whole transcripts."""
    news_only: bool = False


def static_source() -> tuple[str, str]:
    """The name and folder of model2vec's own small model, or if the hub fails, of one distilled here."""
    from huggingface_hub import snapshot_download

    distilled = user_cache_path("segue") / "bench" / "model2vec-minilm"
    if not (distilled / "modules.json").is_file():
        try:
            return POTION, snapshot_download(POTION, allow_patterns=["*.json", "*.safetensors"])
        except OSError:
            from model2vec.distill import distill

            distill(MINILM[0], device="cpu").save_pretrained(distilled)
    return f"distilled by model2vec from {MINILM[0]}", str(distilled)


@cache
def _static_model() -> Any:
    from model2vec import StaticModel

    return StaticModel.from_pretrained(static_source()[1])


def _vectors(document: Document) -> Floats:
    vectors: Floats = _static_model().encode([line.text for line in document.lines])
    return vectors


def _kernel_cpd(document: Document, penalty: float) -> Found:
    from segue.evaluation.baselines.changepoints import kernel_cpd

    offsets = document.offsets()
    return Found([offsets[line] for line in kernel_cpd(_vectors(document), penalty)])


def _sliding_kernel_cpd(document: Document, penalty: float) -> Found:
    """Rerun on the latest lines whenever a gap's delay runs out, and keep what it then says of that gap.

    The lines are embedded in one batch, as a server of many streams could.
    """
    from segue.evaluation.baselines.changepoints import kernel_cpd

    vectors, offsets = _vectors(document), document.offsets()
    delay = DEFAULT_DELAYS[document.profile] * WORDS_PER_SECOND
    found, reruns, delays, gap = [], [], [], 1
    for heard in range(2, len(vectors) + 1):
        first_due = gap
        while gap < heard and (offsets[heard] > offsets[gap] + delay or heard == len(vectors)):
            gap += 1
        if gap > first_due:
            start = max(0, heard - WINDOW_LINES)
            lines, seconds = timed(partial(kernel_cpd, vectors[start:heard], penalty))
            reruns.append(seconds)
            due = [offsets[start + line] for line in lines if first_due <= start + line < gap]
            found += due
            delays += [(offsets[heard] - offset) / WORDS_PER_SECOND for offset in due]
    return Found(found, reruns, delays)


@cache
def _chunker(threshold: float) -> Any:
    from chonkie import Model2VecEmbeddings, SemanticChunker

    # A limit on a chunk's size would add cuts that have nothing to do with topics.
    return SemanticChunker(Model2VecEmbeddings(_static_model()), threshold, chunk_size=10**7)


def _chonkie(document: Document, threshold: float) -> Found:
    chunks = _chunker(threshold).chunk("\n".join(line.text for line in document.lines))
    return Found(list(accumulate(len(split_words(chunk.text)) for chunk in chunks[:-1])))


def _text_tiling(document: Document, _: int) -> Found:
    from segue.evaluation.baselines.lexical import text_tiling

    return Found(text_tiling(document))


SEGMENTERS = {
    KERNEL_CPD: Segmenter(_kernel_cpd, "penalty", (0.8, 0.9, 1.0, 1.2, 1.4, 1.6, 1.8, 2.1)),
    SLIDING_KERNEL_CPD: Segmenter(_sliding_kernel_cpd, "penalty", (0.7, 0.8, 0.85, 0.9, 1.0), news_only=True),
    "chonkie SemanticChunker": Segmenter(_chonkie, "threshold", (0.01, 0.03, 0.06, 0.1, 0.15, 0.2, 0.4, 0.8)),
    "NLTK TextTiling": Segmenter(_text_tiling, "its default w", (20,), 20_000),
}
# The model, the texts in a batch, and the words to time.
ENCODERS = {MINILM_TORCH: (MINILM[0], 32, 20_000), ROBERTA: ("FacebookAI/roberta-base", 1, 1000)}


def segmenter(setup: Setup, name: str, corpora: Sequence[str]) -> dict[str, Run]:
    peer, runs = SEGMENTERS[name], {}
    for corpus in corpora:
        documents = setup.documents(corpus)
        if peer.news_only and documents[0].profile != "news":
            continue
        if peer.words is not None:
            documents = documents[: len(opening(documents, setup.scaled(peer.words)))]
        # The first call loads models and modules.
        peer.segment(opening(documents, 500)[0], peer.values[0])
        trials = [_trial(peer, documents, value) for value in peer.values]
        runs[corpus] = max(trials, key=lambda trial: _merit(trial[0]))[1]
    return runs


def _merit(accuracy: Summary) -> tuple[float, float]:
    """The best F1 at a count ratio that Segue's own defaults must keep, or else the ratio nearest to that."""
    low, high = COUNT_RATIOS
    return min(accuracy.count_ratio / low, high / max(accuracy.count_ratio, high)), accuracy.f1


def _trial(peer: Segmenter, documents: Sequence[Document], value: float) -> tuple[Summary, Run]:
    results, seconds = zip(
        *(timed(partial(peer.segment, document, value)) for document in documents), strict=True
    )
    accuracy = summarise(
        [tally(document, found.offsets) for document, found in zip(documents, results, strict=True)]
    )
    reruns = [rerun for found in results for rerun in found.reruns]
    delay = median([delay for found in results for delay in found.delays] or [np.nan]) if reruns else None
    setting = f"{peer.setting} {value:g}" + ("" if peer.words is None else f", {len(documents)} transcripts")
    latency = slowest(reruns or seconds)
    return accuracy, Run(
        words_of(documents), sum(seconds), resident_bytes(), latency, delay, accuracy, setting
    )


def _sample(setup: Setup, words: int) -> list[str]:
    """Utterances from all through the meetings."""
    documents = setup.documents(*MEETINGS)
    step = max(1, words_of(documents) // setup.scaled(words))
    return [line.text for document in documents for line in document.lines][::step]


def encoder(setup: Setup, name: str) -> Run:
    """Embedding alone, with mean pooling. Sorting by length keeps the padding short."""
    from segue.models.torch_encoder import load_pretrained

    source, size, words = ENCODERS[name]
    model, tokenizer = load_pretrained("AutoModel", source)
    texts = sorted(_sample(setup, words), key=len)

    def embed(batch: list[str]) -> Any:
        tokens = tokenizer(batch, padding=True, truncation=True, return_tensors="pt")
        mask = tokens["attention_mask"][..., None]
        return (model(**tokens).last_hidden_state * mask).sum(1) / mask.sum(1)

    embed(texts[:size])
    seconds = [timed(partial(embed, texts[first : first + size]))[1] for first in range(0, len(texts), size)]
    return Run(
        sum(len(split_words(text)) for text in texts), sum(seconds), resident_bytes(), slowest(seconds)
    )


def torch_bilstm(setup: Setup) -> Run:
    """The network alone, on the units and lookaheads that the engine gives it."""
    from segue.methods.bilstm import model_folder
    from segue.methods.bilstm.lexicon import Lexicon
    from segue.methods.bilstm.scorer import LOOKAHEAD_UNITS
    from segue.training.bilstm.network import read_network
    from segue.training.bilstm.reference import stepped_dots
    from segue.training.fused.recording import record

    options = options_of("bilstm")
    folder = model_folder(options)
    network, lexicon = read_network(folder, "fsig"), Lexicon.read(folder)
    documents = opening(setup.documents(*MEETINGS), setup.scaled(TORCH_BILSTM_WORDS))
    seconds = 0.0
    for document in documents:
        recording = record(document.events(), options)
        texts = [unit.text for unit in recording.units]
        horizons = [min(horizon, gap + LOOKAHEAD_UNITS) for gap, horizon in enumerate(recording.horizons)]
        seconds += timed(partial(stepped_dots, network, lexicon, texts, horizons))[1]
    return Run(words_of(documents), seconds, resident_bytes())
