"""Exports a torch network for `segue.models.runtime`."""

import warnings
from collections.abc import Mapping
from pathlib import Path

import torch


def export(
    network: torch.nn.Module,
    path: Path,
    inputs: Mapping[str, torch.Tensor],
    outputs: list[str],
    dynamic_axes: Mapping[str, Mapping[int, str]],
) -> None:
    """Trace `network` on example inputs, given in the order of its `forward`, and write it as ONNX."""
    with warnings.catch_warnings():
        # The tracing exporter is deprecated, but it alone keeps an LSTM of any length as one operator.
        warnings.simplefilter("ignore")
        torch.onnx.export(
            network.eval(),
            tuple(inputs.values()),
            path,
            input_names=list(inputs),
            output_names=outputs,
            dynamic_axes=dynamic_axes,
            opset_version=17,
            dynamo=False,
        )
