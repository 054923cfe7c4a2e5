"""The fused scorer.

The reader passes over each unit once, with a rolling LSTM, and leaves a row in the stream's sliding
buffer. Once a gap's lookahead has arrived, the judge rates it from the rows around it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import msgspec
import numpy as np

from segue.engine.scorer import Floats, Head, Job, Ratings, Tuning, Vectors
from segue.engine.transcript.units import Unit
from segue.engine.vectors import sigmoid, unit_length
from segue.methods.adapter import AdapterState, Feed, adapt
from segue.methods.fused import features
from segue.methods.fused.background import BACKGROUND, against_background
from segue.methods.fused.buffer import ROW, Table, in_wall, judge_inputs, quantised, runs
from segue.methods.fused.config import (
    LOCAL_STEPS,
    STATE_WIDTH,
    TOPIC_STEPS,
    TOPIC_WIDTH,
    FusedConfig,
)
from segue.methods.fused.cross_encoder import CrossEncoder
from segue.methods.fused.features import LEAD_IN, PAST, PROFILES, VIEW_LENGTHS, Indices
from segue.methods.fused.frontend import Encoded, Frontend
from segue.models.runtime import Network
from segue.schemas.inputs import Granularity, Profile

# These keep the arrays of one pass in the CPU's own cache.
UNITS_PER_PASS = 512
VIEWS_PER_PASS = 16
JOBS_PER_PASS = 256

_ROLLING = np.dtype([("hidden", "<f4", STATE_WIDTH), ("cell", "<f4", STATE_WIDTH)])
_PROFILE_INDEX = {"auto": -1} | {profile: index for index, profile in enumerate(PROFILES)}


@dataclass(slots=True)
class FusedState:
    dropped: int = 0
    """The number of the unit in the buffer's first row."""
    rolling: bytes = bytes(_ROLLING.itemsize)
    rows: bytes = b""
    adapter: AdapterState | None = None
    background: bytes = b""
    pending: bytes = b""
    """If the rows hold centred vectors: the plain ones, of the units whose gaps are not yet rated."""


class FusedScorer:
    def __init__(
        self,
        folder: Path,
        config: FusedConfig,
        frontend: Frontend,
        reviewer: CrossEncoder | None = None,
        adapts: bool = False,
    ) -> None:
        self.fingerprint = f"fused {config.weights} {adapts}"
        self._adapts = adapts
        self.languages = config.languages
        self.lookahead = config.lookahead
        self._screen = -np.inf if config.screen is None else config.screen
        self._frontend = frontend
        self._cue_ids = features.CueIndex(np.load(folder / "cues.npy"))
        self._reader = Network(folder / "reader.onnx")
        self._projector = Network(folder / "projector.onnx") if config.centred else None
        self._judge = Network(folder / "judge.onnx")
        self._tunings = {
            (profile, level): setting.tuning()
            for profile, by_level in config.settings.items()
            for level, setting in by_level.items()
        }
        self._wall_logits = np.array([config.walls.get(profile, 0) for profile in PROFILES], np.float32)
        self._review = config.review
        self._reviewer = reviewer
        self._calibration = np.array(
            [
                [(setting.slope, setting.bias) for setting in (by_level["normal"], by_level["fine"])]
                for by_level in (config.settings[profile] for profile in PROFILES)
            ]
        )

    def tuning(self, profile: Profile, granularity: Granularity) -> Tuning:
        return self._tunings["meeting" if profile == "auto" else profile, granularity]

    def new_state(self) -> FusedState:
        return FusedState(
            adapter=AdapterState.new(TOPIC_WIDTH) if self._adapts else None,
            background=bytes(BACKGROUND.itemsize if self._projector else 0),
        )

    def dump(self, state: FusedState) -> bytes:
        adapter = state.adapter and state.adapter.dump()
        return msgspec.msgpack.encode(
            (state.dropped, state.rolling, state.rows, adapter, state.background, state.pending)
        )

    def load(self, data: bytes) -> FusedState:
        dropped, rolling, rows, adapter, *rest = msgspec.msgpack.decode(data)
        return FusedState(dropped, rolling, rows, AdapterState.load(adapter) if adapter else None, *rest)

    def rate(self, jobs: Sequence[Job[FusedState]]) -> Ratings:
        encoded = self._frontend.encode(list(chain.from_iterable(job.units for job in jobs)))
        parts, first_unit = [], 0
        for first in range(0, len(jobs), JOBS_PER_PASS):
            part = jobs[first : first + JOBS_PER_PASS]
            end_unit = first_unit + sum(len(job.units) for job in part)
            parts.append(self._rate(part, Encoded._make(array[first_unit:end_unit] for array in encoded)))
            first_unit = end_unit
        confidence, ahead, profiles = map(np.concatenate, zip(*(part[:3] for part in parts), strict=True))
        return Ratings(
            Head(confidence[:, 0], ahead[:, 0]),
            Head(confidence[:, 1], ahead[:, 1]),
            [PROFILES[index] for index in profiles.tolist()],
            [vectors for part in parts for vectors in part[3]],
        )

    def embed(self, units: Sequence[Unit]) -> Vectors:
        return quantised(self._frontend.encode(units).vectors, TOPIC_STEPS)

    def _rate(
        self, jobs: Sequence[Job[FusedState]], encoded: Encoded
    ) -> tuple[Floats, Floats, Indices, list[Vectors]]:
        vectors, cues, keys, facts = encoded
        kept, new, dropped, first_gaps, due, profiles, fine = np.array(
            [
                (
                    len(job.state.rows) // ROW.itemsize,
                    len(job.units),
                    job.state.dropped,
                    job.first_gap,
                    len(job.horizons),
                    _PROFILE_INDEX[job.options.profile],
                    job.options.granularity == "fine",
                )
                for job in jobs
            ]
        ).T
        # One table holds every stream's buffer with room for its new rows, and last an empty row for padding.
        pieces = chain.from_iterable((job.state.rows, bytes(len(job.units) * ROW.itemsize)) for job in jobs)
        table = np.frombuffer(bytearray().join([*pieces, bytes(ROW.itemsize)]), ROW)
        ends = (kept + new).cumsum()
        firsts = ends - kept - new

        plain = b""
        if len(facts):
            rows = runs(firsts + kept, new)
            table["keys"][rows] = keys
            owners = np.arange(len(jobs)).repeat(kept + new)
            distances = features.link_distances(np.ascontiguousarray(table["keys"][:-1]), owners)[rows]
            table["distances"][rows] = distances
            table["words"][rows], table["opens"][rows] = facts[:, 0], facts[:, features.OPENS]
            if self._wall_logits.any() and not self._projector:
                facts[in_wall(table, firsts.repeat(new), rows), features.OPENS] = 1
            table["content"][rows] = np.count_nonzero(keys, axis=1)
            signals = features.signals(facts, keys, distances, profiles.repeat(new))
            topics = self._projector(vectors=vectors)[0] if self._projector else None
            self._read(jobs, new, table, rows, vectors, topics, self._cue_ids(cues), signals)
            plain = b"" if topics is None else quantised(topics, TOPIC_STEPS).tobytes()

        row_of_unit_zero = firsts - dropped
        gaps = runs(row_of_unit_zero + first_gaps, due)
        horizons = np.fromiter(chain.from_iterable(job.horizons for job in jobs), np.int64)
        horizons += row_of_unit_zero.repeat(due)
        logits, ahead = self._rate_gaps(table, firsts.repeat(due), gaps, horizons)
        profiles = profiles.repeat(due)
        profiles = np.where(profiles < 0, table["profile"][horizons - 1], profiles)
        if self._reviewer is not None:
            self._second_opinions(
                self._reviewer, jobs, due, logits[:, 0], ahead[:, 0], np.where(fine.repeat(due), -1, profiles)
            )
        logits += (self._wall_logits[profiles] * in_wall(table, firsts.repeat(due), gaps))[:, None]
        slope, bias = self._calibration[profiles].transpose(2, 0, 1)
        confidence = sigmoid(slope * logits + bias)

        needed_from = np.maximum(dropped, first_gaps + due - PAST)
        spans = zip((row_of_unit_zero + needed_from).tolist(), ends.tolist(), strict=True)
        for job, unit, (first, end) in zip(jobs, needed_from.tolist(), spans, strict=True):
            job.state.dropped, job.state.rows = unit, table[first:end].tobytes()
        if self._projector:
            return confidence, ahead, profiles, _plain_topics(jobs, plain, dropped + kept + new - first_gaps)
        pending = zip((row_of_unit_zero + first_gaps).tolist(), ends.tolist(), strict=True)
        return confidence, ahead, profiles, [table["topic"][first:end] for first, end in pending]

    def _read(
        self,
        jobs: Sequence[Job[FusedState]],
        new: Indices,
        table: Table,
        rows: Indices,
        vectors: Floats,
        topics: Floats | None,
        cues: Indices,
        signals: Floats,
    ) -> None:
        """Fill the new rows. Streams with equally many new units step through the LSTM together."""
        rolling = np.frombuffer(bytearray().join(job.state.rolling for job in jobs), _ROLLING)
        backgrounds = np.frombuffer(bytearray().join(job.state.background for job in jobs), BACKGROUND)
        starts = new.cumsum() - new
        for count in set(new.tolist()) - {0}:
            (group,) = (new == count).nonzero()
            hidden, cell = rolling["hidden"][None, group], rolling["cell"][None, group]
            steps = max(1, UNITS_PER_PASS // len(group))
            for first in range(0, count, steps):
                units = np.arange(first, min(count, first + steps))[:, None] + starts[group]
                filled, seen = rows[units], signals[units]
                if topics is not None:
                    own = backgrounds[group]
                    mass = features.mass(table["words"][filled].astype(np.float32), table["content"][filled])
                    topic, fits = against_background(topics[units], mass, own)
                    backgrounds[group], seen = own, np.concatenate([seen, fits], axis=2)
                *projected, local, screen, profile, hidden, cell = self._reader(
                    vectors=vectors[units], cues=cues[units], signals=seen, hidden=hidden, cell=cell
                )
                if topics is None:
                    (topic,) = projected
                table["topic"][filled] = quantised(topic, TOPIC_STEPS)
                table["local"][filled] = quantised(local, LOCAL_STEPS)
                table["screen"][filled] = screen
                table["profile"][filled] = profile.argmax(axis=-1)
            rolling["hidden"][group], rolling["cell"][group] = hidden[0], cell[0]
        if self._adapts:
            _adapt(jobs, table, rows, new)
        for job, state in zip(jobs, rolling, strict=True):
            job.state.rolling = state.tobytes()
        for job, state in zip(jobs, backgrounds, strict=False):
            job.state.background = state.tobytes()

    def _rate_gaps(
        self, table: Table, firsts: Indices, gaps: Indices, horizons: Indices
    ) -> tuple[Floats, Floats]:
        """For each head: a gap's logit of a change nearby, and those of a change at each gap in view."""
        screen = table["screen"].astype(np.float32)
        in_view = gaps[:, None] + np.arange(VIEW_LENGTHS[-1])
        ahead = screen.take(in_view, mode="clip")
        ahead[in_view >= horizons[:, None]] = -np.inf
        ahead = ahead[:, None].repeat(2, axis=1)
        logits = ahead[:, :, 0].copy()
        lengths = features.view_lengths(gaps, horizons) * (logits[:, 0] >= self._screen)
        for length in set(lengths.tolist()) - {0}:
            (group,) = (lengths == length).nonzero()
            windows = features.windows(firsts[group], gaps[group], horizons[group], length)
            rated = np.concatenate(
                [
                    self._judge(**judge_inputs(table, windows[first : first + VIEWS_PER_PASS]))[0]
                    for first in range(0, len(group), VIEWS_PER_PASS)
                ]
            )[:, LEAD_IN:].transpose(0, 2, 1, 3)
            logits[group] = rated[:, :, 0, 1]
            # A gap that the judge will skip can never be a boundary, so nothing should give way to it.
            screened = ahead[group, :, :length]
            ahead[group, :, :length] = np.where(
                (screened >= self._screen) & (screened > -np.inf), rated[..., 0], -np.inf
            )
        return logits, ahead

    def _second_opinions(
        self,
        reviewer: CrossEncoder,
        jobs: Sequence[Job[FusedState]],
        due: Indices,
        logits: Floats,
        ahead: Floats,
        profiles: Indices,
    ) -> None:
        """Move the logits of doubtful peaks towards the reviewer's."""
        ends = due.cumsum()
        for profile, review in self._review.items():
            for row in np.flatnonzero((profiles == _PROFILE_INDEX[profile]) & review.wanted(logits, ahead)):
                owner = int(ends.searchsorted(row, side="right"))
                job, place = jobs[owner], row - ends[owner] + due[owner]
                gap, horizon = (
                    job.first_gap + place - job.buffer_start,
                    job.horizons[place] - job.buffer_start,
                )
                second = reviewer.logit(job.buffer, gap, horizon)
                logits[row] += review.weight * (second - logits[row])


def _plain_topics(jobs: Sequence[Job[FusedState]], new: bytes, counts: Indices) -> list[Vectors]:
    """The plain topic vectors of each job's last `counts` units. Its state keeps those of gaps to come."""
    found, end = [], 0
    for job, count in zip(jobs, counts.tolist(), strict=True):
        first, end = end, end + len(job.units) * TOPIC_WIDTH
        topics = job.state.pending + new[first:end]
        topics = topics[len(topics) - count * TOPIC_WIDTH :]
        job.state.pending = topics[len(job.horizons) * TOPIC_WIDTH :]
        found.append(np.frombuffer(topics, np.int8).reshape(-1, TOPIC_WIDTH))
    return found


def _adapt(jobs: Sequence[Job[FusedState]], table: Table, rows: Indices, new: Indices) -> None:
    """Pass the new topic vectors through what each stream has learnt for itself."""
    topics = np.split(table["topic"][rows] / np.float32(TOPIC_STEPS), new.cumsum()[:-1])
    feeds = [
        Feed(job.state.adapter, own, [unit.words for unit in job.units])
        for job, own in zip(jobs, topics, strict=True)
        if job.state.adapter is not None
    ]
    table["topic"][rows] = quantised(unit_length(np.concatenate(adapt(feeds, centre=False))), TOPIC_STEPS)
