"""Tables 1 to 4 and Figure 2 of Wang et al., and M3Seg live."""

from collections.abc import Iterator, Sequence
from functools import lru_cache

import numpy as np

from segue.corpora.documents import Document
from segue.engine import Options
from segue.evaluation.baselines import BASELINES
from segue.evaluation.live import options_for, run_live
from segue.evaluation.metrics import Tally
from segue.evaluation.plots import plot_thresholds
from segue.evaluation.sweep import Sweep
from segue.evaluation.tables.cache import CachedEncoder
from segue.evaluation.tables.layout import Entry, Settings, table
from segue.methods.m3seg import fit_segments
from segue.methods.m3seg.mig import DELTA
from segue.methods.m3seg.offline import OfflineScorer, SegmentModel
from segue.models.encoder import MINILM

MEETINGS = ("ami", "icsi")
CORPORA = (*MEETINGS, "voa_newscasts", "bbc_asr")
DELTAS = np.geomspace(DELTA / 10, DELTA * 10, 13).tolist()
FIGURE = "m3seg-delta.png"

# The paper's Pk / WD on all of AMI, and on all of ICSI.
_M3SEG = (".248 / .286", ".203 / .224")
_PUBLISHED = {
    "random": (".570 / .747", ".640 / .981"),
    "even": (".518 / .559", ".642 / .924"),
    "texttiling": (".412 / .426", ".426 / .600"),
    "c99": (".442 / .457", ".514 / .550"),
    "topictiling": (".356 / .360", ".351 / .380"),
    "dialogpt": (".355 / .356", ".319 / .333"),
    "texttiling-bert": (".352 / .352", ".324 / .343"),
    "M3Seg": _M3SEG,
    "w/o segment modeling": (".363 / .379", ".358 / .363"),
    "w/o boundary detection": (".309 / .338", ".285 / .306"),
    "FacebookAI/roberta-base": _M3SEG,
    "google-bert/bert-base-uncased": (".325 / .334", ".308 / .326"),
    "google-bert/bert-large-uncased": (".237 / .303", ".198 / .245"),
    "xlnet/xlnet-base-cased": (".307 / .319", ".325 / .340"),
    "cls": (".347 / .365", ".342 / .358"),
    "max": (".264 / .297", ".316 / .339"),
    "mean": _M3SEG,
    "sentence": (".267 / .303", ".197 / .221"),
}
_PAPER = "Pk / WD"


def main(settings: Settings) -> str:
    entries = []
    for name, documents in _meetings(settings):
        for baseline in BASELINES:
            some = documents[:: settings.subset] if baseline == "dialogpt" else documents
            entries.append(_entry(name, baseline, settings.baseline(baseline, name, some)))
        entries.append(_entry(name, "M3Seg", _offline(settings, documents).own_tallies))
    return table("Main results (Table 1)", _PAPER, entries)


def ablations(settings: Settings) -> str:
    runs = {
        "M3Seg": (True, False),
        "w/o segment modeling": (False, False),
        "w/o boundary detection": (True, True),
    }
    entries = [
        _entry(name, run, _offline(settings, documents, learn=learn, tiling=tiling).own_tallies)
        for name, documents in _meetings(settings)
        for run, (learn, tiling) in runs.items()
    ]
    return table("Ablations (Table 2)", _PAPER, entries)


def encoders(settings: Settings) -> str:
    entries = [
        _entry(name, encoder, _offline(settings, documents[:: settings.subset], encoder).own_tallies)
        for name, documents in _meetings(settings)
        for encoder in (settings.encoder, *settings.encoders)
    ]
    return table("Encoders (Table 3)", _PAPER, entries)


def pooling(settings: Settings) -> str:
    runs = {
        "cls": (None, "cls"),
        "max": (None, "max"),
        "mean": (None, "mean"),
        "sentence": (MINILM[0], "mean"),
    }
    entries = [
        _entry(name, run, _offline(settings, documents[:: settings.subset], *how).own_tallies)
        for name, documents in _meetings(settings)
        for run, how in runs.items()
    ]
    return table("Pooling (Table 4)", _PAPER, entries)


def delta(settings: Settings) -> str:
    curves = {}
    for name, documents in _meetings(settings):
        sweep = _offline(settings, documents)
        curves[name] = [sweep.tallies(cut) for cut in DELTAS]
    plot_thresholds(DELTAS, curves, settings.out / FIGURE)
    return f"### The threshold δ (Figure 2)\n\n![Pk and the number of segments, by δ]({FIGURE})\n"


def live(settings: Settings) -> str:
    runs = {
        "wide, updates on": Options(method="m3seg"),
        "wide, updates off": Options(method="m3seg", adapt=False),
        "paper, updates on": Options(method="m3seg", variant="paper"),
    }
    entries = [
        Entry(name, run, [result.tally for result in run_live(documents, options_for(documents[0], options))])
        for name in CORPORA
        if (documents := settings.read(name))
        for run, options in runs.items()
    ]
    return table("M3Seg, live", "", entries)


def _meetings(settings: Settings) -> Iterator[tuple[str, list[Document]]]:
    return ((name, documents) for name in MEETINGS if (documents := settings.read(name)))


def _entry(name: str, method: str, tallies: list[Tally]) -> Entry:
    return Entry(name, method, tallies, _PUBLISHED.get(method, ("", ""))[MEETINGS.index(name)])


def _offline(
    settings: Settings,
    documents: Sequence[Document],
    encoder: str | None = None,
    pooling: str = "mean",
    learn: bool = True,
    tiling: bool = False,
) -> Sweep:
    def fit(texts: Sequence[str]) -> SegmentModel:
        return _fitted(settings, encoder or settings.encoder, pooling, learn, tuple(texts))

    return Sweep(documents, Options(method="m3seg", offline=True), OfflineScorer(fit, tiling))


@lru_cache(maxsize=64)
def _fitted(
    settings: Settings, encoder: str, pooling: str, learn: bool, texts: tuple[str, ...]
) -> SegmentModel:
    """Several tables score the same trained segment encoders."""
    return fit_segments(_encoder(settings, encoder).embed(texts, pooling), learn, settings.device)


@lru_cache(maxsize=2)
def _encoder(settings: Settings, name: str) -> CachedEncoder:
    return CachedEncoder(settings.cache, name, settings.device, settings.bf16)
