"""From units to arrays: the part of the fused model that has no trained network in it."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from segue.engine.scorer import Floats
from segue.engine.transcript.units import Unit
from segue.methods.fused import features
from segue.methods.fused.lexicon import Lexicon
from segue.models.encoder import Encoder, read_tokenizer


class Encoded(NamedTuple):
    """One row a unit."""

    vectors: Floats
    cues: NDArray[np.uint64]
    keys: NDArray[np.uint16]
    facts: Floats


class Frontend:
    """Embeds with a transformer `encoder`, or with the static token vectors in a model's folder."""

    def __init__(self, source: Encoder | Path) -> None:
        if isinstance(source, Path):
            self.encoder = None
            self.lexicon = Lexicon(read_tokenizer(source / "tokenizer.json"), np.load(source / "tokens.npy"))
        else:
            self.encoder = source
            self.lexicon = Lexicon(source.tokenizer)

    def encode(self, units: Sequence[Unit]) -> Encoded:
        lexicon = self.lexicon
        rows = lexicon.read(units)
        return Encoded(
            lexicon.static_vectors(rows) if self.encoder is None else self.encoder.embed(lexicon.texts(rows)),
            features.cue_hashes(lexicon.hashes[rows]),
            features.content_keys(lexicon.keys_of[rows]),
            features.unit_facts(units),
        )
