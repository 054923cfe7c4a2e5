"""Writes a trained model to its folder, and reads it back for more training."""

from copy import deepcopy
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors.torch import load_file, save
from xxhash import xxh3_64

from segue.methods.fused.config import LOCAL_WIDTH, STATE_WIDTH, TOPIC_WIDTH
from segue.methods.fused.features import CUE_SLOTS, LEAD_IN, PAST
from segue.training.export import export
from segue.training.fused.networks import Fused, Projector


def write_networks(model: Fused, known_cues: NDArray[np.uint64], folder: Path) -> str:
    """Write the weights and both graphs. Returns a hash of the weights."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "projector.onnx").unlink(missing_ok=True)
    # The graphs get the very values that are stored, so training can go on from exactly what is served.
    weights = {name: value.half() for name, value in model.state_dict().items()}
    model.load_state_dict(weights)
    (folder / "weights.safetensors").write_bytes(save(weights))
    np.save(folder / "cues.npy", known_cues)

    by_unit, by_stream = {0: "units", 1: "streams"}, {1: "streams"}
    units = {
        "vectors": torch.zeros(3, 2, model.reader.topic.in_features),
        "cues": torch.zeros(3, 2, CUE_SLOTS, dtype=torch.int64),
        "signals": torch.zeros(3, 2, model.reader.signals),
    }
    states = {name: torch.zeros(1, 2, STATE_WIDTH) for name in ("hidden", "cell")}
    rows, after = ["local", "screen", "profile"], ["hidden_after", "cell_after"]
    if model.reader.centred:
        axes = {"vectors": {0: "units"}, "topics": {0: "units"}}
        export(
            Projector(model.reader),
            folder / "projector.onnx",
            {"vectors": units["vectors"][0]},
            ["topics"],
            axes,
        )
    else:
        rows.insert(0, "topic")
    axes = dict.fromkeys([*units, *rows], by_unit) | dict.fromkeys([*states, *after], by_stream)
    # The cues' vectors are most of the graph, and half precision holds them exactly.
    reader = deepcopy(model.reader)
    reader.cues.half()
    export(reader, folder / "reader.onnx", units | states, rows + after, axes)

    window, rated = PAST + 8, LEAD_IN + 8
    views = {
        "topics": torch.zeros(2, window, TOPIC_WIDTH),
        "local": torch.zeros(2, rated, LOCAL_WIDTH),
        "words": torch.ones(2, window),
        "content": torch.ones(2, window),
        "links": torch.zeros(2, rated, window),
    }
    axes = dict.fromkeys(["topics", "words", "content"], {0: "views", 1: "window"})  # noqa: RUF024 - never changed
    axes |= {"local": {0: "views", 1: "rated"}, "logits": {0: "views", 1: "rated"}}
    axes["links"] = {0: "views", 1: "rated", 2: "window"}
    export(model.judge, folder / "judge.onnx", views, ["logits"], axes)
    return xxh3_64((folder / "weights.safetensors").read_bytes()).hexdigest()


def read_networks(folder: Path, dropout: float = 0.0) -> Fused:
    weights = load_file(folder / "weights.safetensors")
    without = () if (folder / "projector.onnx").exists() else ("background",)
    model = Fused(
        weights["reader.topic.weight"].shape[1], len(weights["reader.cues.weight"]), dropout, without
    )
    model.load_state_dict(weights)
    model.reader.topic.requires_grad_(False)
    return model.eval()
