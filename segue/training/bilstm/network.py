"""The network of Sheikh et al., its two losses, and its way to ONNX and back."""

from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import TensorProto, helper, numpy_helper
from torch import Tensor, nn

from segue.methods.bilstm.model import DIRECTIONS, network_path

SIZE = 200
DROPOUT = 0.5
# torch orders an LSTM's gates as input, forget, cell, output; ONNX as input, output, forget, cell.
_TO_ONNX, _FROM_ONNX = [0, 3, 1, 2], [0, 2, 3, 1]

LstmState = tuple[Tensor, Tensor]


class Bilstm(nn.Module):
    """Equations 1 to 5, up to the output function."""

    def __init__(self, dimensions: int = SIZE, size: int = SIZE) -> None:
        super().__init__()
        self.dropout = nn.Dropout(DROPOUT)
        self.lstms = nn.ModuleDict({f"{name}_lstm": nn.LSTM(dimensions, size) for name in DIRECTIONS})
        self.projection = nn.Linear(size, size)
        self._start_as_cohesion()

    def lstm(self, direction: str) -> nn.Module:
        return self.lstms[f"{direction}_lstm"]

    def forward(
        self, vectors: Tensor, state: LstmState | None = None, horizons: int = 1
    ) -> tuple[Tensor, LstmState]:
        """The dot product at each word of `vectors` [word, sample, dimension], and the forward state.

        The backward LSTM starts afresh at `horizons` evenly spaced words. The paper has one: the end.
        """
        vectors = self.dropout(vectors)
        past, state = self.lstm("forward")(vectors, state)
        stretches = torch.unflatten(vectors, 0, (horizons, -1)).transpose(0, 1).flip(0)
        future, _ = self.lstm("backward")(stretches.flatten(1, 2))
        future = future.unflatten(1, (horizons, -1)).flip(0).transpose(0, 1).flatten(0, 1)
        assert state is not None
        return (self.projection(past).float() * self.projection(future)).sum(-1), state

    @torch.no_grad()
    def _start_as_cohesion(self) -> None:
        """Start each LSTM as a fading mean of its words, so that the dot product is lexical cohesion.

        From random weights, a few thousand articles are learnt by heart before that is found.
        """
        size = self.projection.in_features
        for sign, direction in zip((1, -1), DIRECTIONS, strict=True):
            inputs, recurrent, bias, second_bias = (
                weights.view(4, size, *weights.shape[1:]) for weights in self.lstm(direction).parameters()
            )
            inputs *= 0.1
            recurrent *= 0.1
            second_bias.zero_()
            inputs[2] += 0.5 * torch.eye(size, inputs.shape[-1])
            bias[0], bias[1], bias[2], bias[3] = -1.0, 3.0, 0.0, 1.0
            # The projection is shared, so a constant below zero takes units of opposite signs.
            inputs[:, -8:], bias[2, -8:] = 0.0, sign * 0.5
        self.projection.weight.copy_(0.7 * torch.eye(size))
        self.projection.bias.zero_()


def flipped_sigmoid_loss(dots: Tensor, targets: Tensor, weights: Tensor) -> Tensor:
    """Equations 8 and 9, for each sample: a low dot product means a boundary."""
    losses = nn.functional.binary_cross_entropy_with_logits(-dots, targets, reduction="none")
    return (losses * weights).sum(0)


def softmin_loss(dots: Tensor, targets: Tensor, weights: Tensor) -> Tensor:
    """Equations 6 and 7, for each sample."""
    log_softmin = -dots - (-dots + weights.log().clamp(min=-1e4)).logsumexp(0)
    return -(log_softmin * targets * weights).sum(0)


def export(network: Bilstm, folder: Path, head: str) -> None:
    """Write each direction as a graph that `engine.bilstm.model.Direction` runs.

    torch's exporter cannot give ONNX's LSTM a length for each sequence, which batching streams needs.
    """
    size = network.projection.in_features
    for direction in DIRECTIONS:
        inputs, recurrent, *biases = (
            _gates(weights, _TO_ONNX) for weights in network.lstm(direction).parameters()
        )
        weights = {
            "inputs": inputs[None],
            "recurrent": recurrent[None],
            "biases": torch.cat(biases)[None],
            "projection": network.projection.weight.T,
            "offset": network.projection.bias,
        }
        stored = [
            numpy_helper.from_array(values.detach().cpu().half().numpy(), f"{name}16")
            for name, values in weights.items()
        ]
        nodes = [
            *(helper.make_node("Cast", [f"{name}16"], [name], to=TensorProto.FLOAT) for name in weights),
            helper.make_node(
                "LSTM",
                ["vectors", "inputs", "recurrent", "biases", "lengths", "hidden", "cell"],
                ["steps", "new_hidden", "new_cell"],
                hidden_size=size,
            ),
            helper.make_node("Flatten", ["steps"], ["activations"], axis=3),
            helper.make_node("Gather", ["activations", "stops"], ["wanted"]),
            helper.make_node("MatMul", ["wanted", "projection"], ["projected"]),
            helper.make_node("Add", ["projected", "offset"], ["contexts"]),
        ]
        tensor, state = helper.make_tensor_value_info, (1, "batch", size)
        graph = helper.make_graph(
            nodes,
            direction,
            [
                tensor("vectors", TensorProto.FLOAT, ["words", "batch", inputs.shape[1]]),
                tensor("lengths", TensorProto.INT32, ["batch"]),
                tensor("hidden", TensorProto.FLOAT, state),
                tensor("cell", TensorProto.FLOAT, state),
                tensor("stops", TensorProto.INT64, ["stops"]),
            ],
            [
                tensor("contexts", TensorProto.FLOAT, ["stops", size]),
                tensor("new_hidden", TensorProto.FLOAT, state),
                tensor("new_cell", TensorProto.FLOAT, state),
                tensor("activations", TensorProto.FLOAT, ["all", size]),
            ],
            stored,
        )
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
        onnx.save(model, network_path(folder, head, direction))


def read_network(folder: Path, head: str) -> Bilstm:
    """The torch network that a folder's graphs were exported from, at their half precision."""
    weights = {}
    for direction in DIRECTIONS:
        graph = onnx.load(network_path(folder, head, direction)).graph
        inputs, recurrent, biases, projection, offset = (
            torch.from_numpy(numpy_helper.to_array(stored).astype(np.float32)) for stored in graph.initializer
        )
        names = ("weight_ih", "weight_hh", "bias_ih", "bias_hh")
        for name, values in zip(names, (inputs[0], recurrent[0], *biases[0].chunk(2)), strict=True):
            weights[f"lstms.{direction}_lstm.{name}_l0"] = _gates(values, _FROM_ONNX)
        weights |= {"projection.weight": projection.T, "projection.bias": offset}
    network = Bilstm(inputs.shape[-1], len(offset))
    network.load_state_dict(weights)
    return network.eval()


def _gates(weights: Tensor, order: list[int]) -> Tensor:
    return weights.reshape(4, -1, *weights.shape[1:])[order].flatten(0, 1)
