"""The inputs of the fused networks. Training and serving both make them here."""

from array import array
from collections.abc import Sequence
from itertools import chain
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from segue.engine.scorer import Floats
from segue.engine.transcript.assemble import MAX_UNIT_WORDS
from segue.engine.transcript.units import Unit
from segue.engine.transcript.voices import Voice
from segue.schemas.inputs import Profile

Indices = NDArray[np.int64]
Counts = TypeVar("Counts", bound=Any)
"""An array or a tensor."""

PAST = 40
"""Units before a gap that the judge sees."""
LEAD_IN = 2
"""Units before a gap that the judge also rates, to see the shape of the scores."""
VIEW_LENGTHS = (4, 8, 12, 16, 24, 32)
"""A view is padded to the next of these, so that its shape does not depend on its batch."""
KEYS = 10
CUE_SLOTS = 2 * MAX_UNIT_WORDS + 6
PROFILES: tuple[Profile, ...] = ("news", "meeting", "podcast")

OPENS, QUESTION, PAUSE, TURN = 2, 3, 4, 5
VOICE = slice(6, 9)
"""Columns of `unit_facts`."""

_NO_VOICE = Voice(False, 0, 0)
_BUCKET_BITS = 18
_MIX = np.uint64(0x9E3779B97F4A7C15)


def mass(words: Counts, content: Counts) -> Counts:
    """A unit's share in the vector of a span."""
    return words * 0.15 + content  # type: ignore[no-any-return]


def cue_hashes(words: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """Each unit's words and pairs, its opening triples, and how it starts and ends. 0 is no cue."""
    present = words != 0
    pairs = (words[:, :-1] * _MIX + words[:, 1:]) * present[:, 1:]
    triples = (pairs[:, :3] * _MIX + words[:, 2:5]) * present[:, 2:5]
    units, last = np.arange(len(words)), present.sum(axis=1) - 1
    edges = np.stack([words[:, 0], pairs[:, 0], words[units, last], pairs[units, last - 1]], axis=1)
    return np.concatenate([words, pairs, triples, edges * np.array([3, 3, 5, 5], np.uint64)], axis=1)


class CueIndex:
    """Finds cues in the sorted array `known`, which starts with 0, without a search for most of them."""

    def __init__(self, known: NDArray[np.uint64]) -> None:
        self._known = known
        buckets = self._bucket(known)
        self._ids = np.zeros(1 << _BUCKET_BITS, np.int32)
        self._ids[buckets] = np.arange(len(known))
        self._ids[np.bincount(buckets, minlength=len(self._ids)) > 1] = -1

    def __call__(self, hashes: NDArray[np.uint64]) -> Indices:
        """Each cue's place; 0 for the unknown."""
        present = hashes != 0
        wanted = hashes[present]
        places = self._ids.take(self._bucket(wanted))
        shared = places < 0
        places[shared] = self._known.searchsorted(wanted[shared], side="right") - 1
        ids = np.zeros(hashes.shape, np.int64)
        ids[present] = places * (self._known.take(places) == wanted)
        return ids

    @staticmethod
    def _bucket(hashes: NDArray[np.uint64]) -> Indices:
        return (hashes >> np.uint64(64 - _BUCKET_BITS)).view(np.int64)


def content_keys(keys: NDArray[np.uint16]) -> NDArray[np.uint16]:
    """The first `KEYS` content words of each unit."""
    units, columns = keys.nonzero()
    places = np.arange(len(units)) - units.searchsorted(units)
    kept = places < KEYS
    packed = np.zeros((len(keys), KEYS), np.uint16)
    packed[units[kept], places[kept]] = keys[units[kept], columns[kept]]
    return packed


def link_distances(keys: NDArray[np.uint16], owners: Indices) -> NDArray[np.uint8]:
    """How many units ago each content word was last said in its stream, or 0 if not within `PAST`."""
    slots = np.flatnonzero(keys)
    order = np.sort(
        owners[slots // KEYS] << 45 | (keys.reshape(-1)[slots] >> 1).astype(np.int64) << 30 | slots
    )
    slots = order & (1 << 30) - 1
    steps = np.diff(slots // KEYS)
    linked = (np.diff(order >> 30) == 0) & (steps <= PAST)
    distances = np.zeros(keys.size, np.uint8)
    distances[slots[1:][linked]] = steps[linked]
    return distances.reshape(keys.shape)


def unit_facts(units: Sequence[Unit]) -> Floats:
    """Columns: words, offset, opens, ends with a question mark, pause, turn and the voice. -1 is unknown."""
    voices = [unit.voice or _NO_VOICE for unit in units]
    columns: list[list[float]] = [
        [unit.words for unit in units],
        [unit.offset for unit in units],
        [unit.opens for unit in units],
        [unit.text[-1] == "?" for unit in units],
        [-1.0 if unit.pause is None else unit.pause for unit in units],
        [-1.0 if unit.turn is None else unit.turn for unit in units],
        [voice.opened_stream for voice in voices],
        [voice.share_of_turns for voice in voices],
        [voice.words_since for voice in voices],
    ]
    return (
        np.frombuffer(array("f", list(chain.from_iterable(columns))), np.float32).reshape(len(columns), -1).T
    )


def signals(
    facts: Floats, keys: NDArray[np.uint16], distances: NDArray[np.uint8], profiles: Indices
) -> Floats:
    """What the reader takes in beside the words. `profiles` indexes `PROFILES`; -1 is `auto`."""
    words, offset, opens, question, pause, turn, opened_stream, share_of_turns, words_since = facts.T
    known = turn >= 0
    absence = np.maximum(words_since, 0)
    silence = np.maximum(pause, 0)
    content = np.count_nonzero(keys, axis=1)
    repeated = np.count_nonzero(distances, axis=1)
    just_said = np.count_nonzero(distances - np.uint8(1) < 4, axis=1)
    columns = [
        words / MAX_UNIT_WORDS,
        1 / words,
        20 / (20 + offset),
        np.maximum(0, 1 - offset / 600),
        pause >= 0,
        silence / (silence + 0.5),
        silence / (silence + 4),
        known,
        turn > 0,
        known * opened_stream,
        known * share_of_turns * 2,
        known * (words_since < 0),
        known * absence / (absence + 150),
        opens,
        question,
        content / KEYS,
        (content - repeated) / 5,
        repeated / 5,
        just_said / 3,
        *(profiles == index for index in range(len(PROFILES))),
    ]
    return np.stack(columns, axis=1, dtype=np.float32)


SIGNALS = 19 + len(PROFILES)
SIGNAL_COLUMNS = {"pauses": slice(4, 7), "speakers": slice(7, 13), "links": slice(16, 19)}


def view_lengths(gaps: Indices, horizons: Indices) -> Indices:
    lengths = np.array(VIEW_LENGTHS)
    return lengths[lengths.searchsorted(horizons - gaps)]


def windows(firsts: Indices, gaps: Indices, horizons: Indices, length: int) -> Indices:
    """The rows around each gap, with -1 before its stream's first row and from its horizon on."""
    rows = gaps[:, None] + np.arange(-PAST, length)
    return np.where((rows >= firsts[:, None]) & (rows < horizons[:, None]), rows, -1)


def link_matrix(keys: NDArray[np.uint16], distances: NDArray[np.uint8]) -> Floats:
    """[view, rated unit, window unit]: the content words that one took up from the other; rare ones twice."""
    views, rated, _ = keys.shape
    width = rated + PAST - LEAD_IN
    slots = np.flatnonzero(distances)
    sources = slots // KEYS
    targets = sources % rated + (PAST - LEAD_IN) - distances.reshape(-1)[slots]
    weights = (1 + (keys.reshape(-1)[slots] & 1)) * (targets >= 0)
    matrix = np.zeros(views * rated * width, np.float32)
    np.add.at(matrix, sources * width + np.maximum(targets, 0), weights.astype(np.float32))
    return matrix.reshape(views, rated, width)
