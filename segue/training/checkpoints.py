"""Lets an interrupted training run go on where it stopped."""

from collections.abc import Mapping
from pathlib import Path

import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file


class Checkpoint:
    """One file of weights and optimiser state. `run` names the settings: another run's file is ignored."""

    def __init__(self, folder: Path, run: str, name: str = "checkpoint") -> None:
        self._path = folder / f"{name}.safetensors"
        self._run = run

    def save(
        self, networks: Mapping[str, torch.nn.Module], optimiser: torch.optim.Optimizer, step: int
    ) -> None:
        tensors = {
            f"{name}/{key}": value
            for name, network in networks.items()
            for key, value in network.state_dict().items()
        }
        for index, state in optimiser.state_dict()["state"].items():
            tensors |= {f"optimiser/{index}/{key}": value for key, value in state.items()}
        draft = self._path.with_suffix(".draft")
        draft.parent.mkdir(parents=True, exist_ok=True)
        save_file(
            {key: value.clone() for key, value in tensors.items()},
            draft,
            {"run": self._run, "step": str(step)},
        )
        draft.replace(self._path)

    def resume(self, networks: Mapping[str, torch.nn.Module], optimiser: torch.optim.Optimizer) -> int:
        """Load what was saved, and return the step to go on from: 0 if nothing was."""
        if not self._path.exists():
            return 0
        with safe_open(self._path, "pt") as file:
            metadata = file.metadata()
        if metadata["run"] != self._run:
            return 0
        tensors = load_file(self._path)
        for name, network in networks.items():
            network.load_state_dict({key: tensors[f"{name}/{key}"] for key in network.state_dict()})
        states: dict[int, dict[str, torch.Tensor]] = {}
        for path, value in tensors.items():
            if path.startswith("optimiser/"):
                _, index, key = path.split("/")
                states.setdefault(int(index), {})[key] = value
        optimiser.load_state_dict(optimiser.state_dict() | {"state": states})
        return int(metadata["step"])

    def remove(self) -> None:
        self._path.unlink(missing_ok=True)
