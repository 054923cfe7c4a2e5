"""Starts a model from another's weights, so that it keeps what that one learnt from far more speech."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray

from segue.methods.fused.config import FusedConfig
from segue.methods.fused.frontend import Frontend
from segue.models.folders import read_config
from segue.schemas import BadOptions
from segue.training.fused.embeddings import CachedEncoder
from segue.training.fused.folder import read_networks
from segue.training.fused.networks import Fused
from segue.training.fused.sources import Source

UNITS_PER_SOURCE = 6000
RIDGE = 1.0


def inherit(
    model: Fused, cues: NDArray[np.uint64], frontend: Frontend, sources: Sequence[Source], parent: Path
) -> None:
    """Take all but the segment encoder. A linear map stands in for the difference between the encoders."""
    config, networks = read_config(parent, "fused", FusedConfig), read_networks(parent)
    units = [
        unit
        for source in sources
        if source.language in (config.languages or [source.language])
        for unit in [unit for transcript in source.transcripts for unit in transcript.units][
            :UNITS_PER_SOURCE
        ]
    ]
    if config.encoder is None or networks.reader.centred != model.reader.centred or not units:
        raise BadOptions(
            f"cannot start from {parent}: it needs an encoder, this architecture, and a shared language"
        )
    parents_frontend = Frontend(CachedEncoder(config.encoder, config.revision))
    own, wanted = (
        torch.from_numpy(each.encode(units).vectors).double() for each in (frontend, parents_frontend)
    )
    bridge = torch.linalg.solve(own.T @ own + RIDGE * torch.eye(own.shape[1]), own.T @ wanted).float()

    weights = networks.state_dict() | {
        f"reader.topic.{name}": value for name, value in model.reader.topic.state_dict().items()
    }
    weights["reader.meaning.weight"] = weights["reader.meaning.weight"] @ bridge.T
    _, places, parents_places = np.intersect1d(cues, np.load(parent / "cues.npy"), return_indices=True)
    table = torch.zeros_like(model.reader.cues.weight)
    table[places] = weights["reader.cues.weight"][parents_places]
    model.load_state_dict(weights | {"reader.cues.weight": table})
