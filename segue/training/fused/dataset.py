"""Training transcripts as arrays, and the batches drawn from them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from segue.engine.options import DEFAULT_DELAYS
from segue.engine.scorer import Floats
from segue.engine.transcript.units import Unit
from segue.methods.fused import features
from segue.methods.fused.features import PROFILES, VIEW_LENGTHS, Indices
from segue.methods.fused.frontend import Frontend
from segue.schemas.words import WORDS_PER_SECOND
from segue.training.fused.bulletins import phrase_book, phrase_books
from segue.training.fused.sources import Source, Transcript, assembled

STREAMS_PER_BATCH = 16
UNITS_PER_STREAM = 128
# A stretch that starts mid-stream is not judged until the LSTM has settled.
WARM_UP_UNITS = 16
NEAR_WORDS = {"news": 12, "meeting": 50, "podcast": 50, "auto": 50}
# Gaps far from any boundary are much alike, so few are drawn and each weighs more.
QUIET_GAP_SHARE = 0.07
BOUNDARY_GAP_SHARE = 0.6
OTHER_DELAYS = (5.0, 8.0, 10.0, 20.0, 40.0, 80.0, np.inf)
DOCUMENTS_OF_A_CORPUS = 4


class Batch(NamedTuple):
    rows: Indices
    """[time, stream]: rows of the dataset, with -1 past a transcript's end."""
    transcripts: Indices
    signals: Floats
    profiles: Indices
    firsts: Indices
    gaps: Indices
    horizons: Indices
    places: Indices
    """Where each gap's unit is in `rows`, flattened."""
    weights: Floats


def _cues_of(units: Sequence[Unit], frontend: Frontend) -> NDArray[np.uint64]:
    rows = frontend.lexicon.read(units)
    return np.unique(features.cue_hashes(frontend.lexicon.hashes[rows]))


def _presenters_cues(sources: Sequence[Source], frontend: Frontend) -> NDArray[np.uint64]:
    languages = {source.language for source in sources if source.made_up} & phrase_books().keys()
    books = [_cues_of(assembled(phrase_book(language)).units, frontend) for language in languages]
    return np.unique(np.concatenate([np.zeros(1, np.uint64), *books]))


def _teaches_cues(source: Source, sources: Sequence[Source]) -> bool:
    """Made-up bulletins say each sentence many times, so they teach cues only where no real speech can."""
    return not source.made_up or all(other.made_up for other in sources if other.language == source.language)


def frequent_cues(
    sources: Sequence[Source], frontend: Frontend, least_documents: int, least_corpora: int
) -> tuple[NDArray[np.uint64], NDArray[np.bool_]]:
    """Presenters' phrases and the cues of many documents; and which of them are common to many corpora.

    Rarer cues tell subjects, not changes.
    """
    by_source = []
    for source in (source for source in sources if _teaches_cues(source, sources)):
        parts = [transcript.units for transcript in source.transcripts]
        if source.made_up:
            units = list({unit.text: unit for part in parts for unit in part}.values())
            parts = [units[first : first + 100] for first in range(0, len(units), 100)]
        by_source.append(np.concatenate([_cues_of(part, frontend) for part in parts]))
    presenters = _presenters_cues(sources, frontend)
    known = np.union1d(presenters, _recurring(np.concatenate(by_source), least_documents))
    in_corpora = np.concatenate([_recurring(cues, DOCUMENTS_OF_A_CORPUS) for cues in by_source])
    common = _recurring(in_corpora, min(least_corpora, len(by_source)))
    return known, np.isin(known, np.union1d(presenters, common))


def _recurring(cues: NDArray[np.uint64], least: int) -> NDArray[np.uint64]:
    distinct, counts = np.unique(cues, return_counts=True)
    return distinct[counts >= least]


class Dataset:
    """Every unit of every transcript, end to end, and last an empty row for padding."""

    def __init__(self, sources: Sequence[Source], frontend: Frontend, known_cues: NDArray[np.uint64]) -> None:
        self.transcripts = [transcript for source in sources for transcript in source.transcripts]
        lengths = np.array([len(transcript.units) for transcript in self.transcripts])
        self.ends = lengths.cumsum()
        self.firsts = self.ends - lengths
        self.source_of = np.arange(len(sources)).repeat([len(source.transcripts) for source in sources])
        self.chances = np.array([source.share for source in sources], float)[self.source_of] * lengths
        self.chances /= np.bincount(self.source_of, lengths)[self.source_of]
        self.chances /= self.chances.sum()

        units = [unit for transcript in self.transcripts for unit in transcript.units]
        parts, cue_ids = [], features.CueIndex(known_cues)
        for first in tqdm(range(0, len(units), 50_000), "encoding", disable=None):
            vectors, cues, keys, facts = frontend.encode(units[first : first + 50_000])
            parts.append((vectors.astype(np.float16), cue_ids(cues).astype(np.int32), keys, facts))
        self.vectors, self.cues, self.keys, self.facts = (
            _padded(arrays) for arrays in zip(*parts, strict=True)
        )
        fixed = np.array([not _teaches_cues(each, sources) for each in sources])[self.source_of].repeat(
            lengths
        )
        signs = np.where(np.isin(known_cues, _presenters_cues(sources, frontend)), 1, -1).astype(np.int32)
        self.cues[:-1][fixed] *= signs[self.cues[:-1][fixed]]
        self.distances = _padded(
            [features.link_distances(self.keys[:-1], np.arange(len(lengths)).repeat(lengths))]
        )
        self.words = self.facts[:, 0].copy()
        self.content = np.count_nonzero(self.keys, axis=1).astype(np.float32)
        self.times = np.array([(unit.time, unit.until) for unit in units])
        self.means = np.stack(
            [
                self.vectors[first:end].mean(0, np.float32)
                for first, end in zip(self.firsts, self.ends, strict=True)
            ]
        )
        self.labels = _padded([unit_labels(transcript) for transcript in self.transcripts])
        """[row, topic or sub-topic, at the gap or near it]"""

    def draw(self, rng: np.random.Generator) -> Batch:
        """Stretches of transcripts, each as some feed and some options would present it."""
        rows = np.full((UNITS_PER_STREAM, STREAMS_PER_BATCH), -1)
        profiles, told = np.zeros((2, STREAMS_PER_BATCH), np.int64)
        facts = np.ones((*rows.shape, self.facts.shape[1]), np.float32)
        views = []
        picks = rng.choice(len(self.chances), STREAMS_PER_BATCH, p=self.chances)
        for stream, pick in enumerate(picks):
            first, end, profile = self.firsts[pick], self.ends[pick], self.transcripts[pick].document.profile
            start = int(
                np.clip(rng.integers(first - 64, end - 48), first, max(first, end - UNITS_PER_STREAM))
            )
            own = np.arange(start, min(end, start + UNITS_PER_STREAM))
            rows[: len(own), stream] = own
            profiles[stream] = PROFILES.index(profile) if profile != "auto" else -1
            told[stream] = -1 if rng.random() < 0.3 else profiles[stream]
            seen = self.facts[own]
            times, untils = self.times[own].T
            if rng.random() < 0.2:
                seen[:, features.PAUSE] = -1
                times, untils = (
                    seen[:, 1] / WORDS_PER_SECOND,
                    (seen[:, 1] + seen[:, 0] - 1) / WORDS_PER_SECOND,
                )
            if rng.random() < (0.6 if profile == "news" else 0.25):
                seen[:, features.TURN] = -1
            elif rng.random() < 0.15:
                # Captions mark each turn, but name no one.
                seen[:, features.VOICE] = 0, 0.005, -1
            if rng.random() < 0.3:
                seen[:, features.QUESTION] = 0
            facts[: len(own), stream] = seen

            delay = DEFAULT_DELAYS[profile if told[stream] >= 0 else "auto"]
            delay = rng.choice(OTHER_DELAYS) if rng.random() < 0.25 else delay
            gaps = np.arange(1 if start == first else WARM_UP_UNITS, len(own))
            horizons = np.maximum.accumulate(untils).searchsorted(times[gaps] + delay, side="right")
            chances = np.where(
                self.labels[own[gaps], 1, 0] > 0,
                BOUNDARY_GAP_SHARE,
                QUIET_GAP_SHARE * (1 + (profile == "news")),
            )
            drawn = rng.random(len(gaps)) < chances
            gaps, horizons = (
                gaps[drawn],
                horizons[drawn].clip(gaps[drawn] + 1, gaps[drawn] + VIEW_LENGTHS[-1]),
            )
            weights = QUIET_GAP_SHARE / chances[drawn]
            views.append(
                (
                    np.full(len(gaps), first),
                    start + gaps,
                    start + horizons,
                    gaps * STREAMS_PER_BATCH + stream,
                    weights,
                )
            )

        flat = rows.reshape(-1)
        signals = features.signals(
            facts.reshape(len(flat), -1),
            self.keys[flat],
            self.distances[flat],
            np.tile(told, UNITS_PER_STREAM),
        )
        firsts, gaps, horizons, places, weights = map(np.concatenate, zip(*views, strict=True))
        return Batch(
            rows,
            picks,
            signals.reshape(*rows.shape, -1),
            profiles,
            firsts,
            gaps,
            horizons,
            places,
            weights.astype(np.float32),
        )


def _padded(arrays: Sequence[np.ndarray]) -> np.ndarray:
    return np.concatenate([*arrays, np.zeros_like(arrays[0][:1])])


def unit_labels(transcript: Transcript) -> Floats:
    document = transcript.document
    line_offsets = np.array(document.offsets())
    offsets = np.array([unit.offset for unit in transcript.units])
    labels = np.zeros((len(offsets), 2, 2), np.float32)
    for level in range(2):
        for boundary in line_offsets[document.boundaries(sub_topics=bool(level))]:
            distances = np.abs(offsets - boundary)
            labels[distances <= NEAR_WORDS[document.profile], level, 1] = 1
            labels[distances.argmin(), level] = 1
    return labels
