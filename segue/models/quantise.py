"""Turns a BERT checkpoint into an int8 ONNX graph, with no torch.

Stock dynamic quantisation takes one scale for a whole batch, so a text's neighbours change its vector.
Here each token has its own scale, and integer products are exact.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

# On CPUs with no VNNI, pairs of products are summed in 16 bits, which full 8-bit weights would overflow.
WEIGHT_LEVELS = 63


class _Graph:
    def __init__(self, weights: Mapping[str, NDArray[Any]], epsilon: float) -> None:
        self.weights = weights
        self.epsilon = epsilon
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def op(self, kind: str, *inputs: str | NDArray[Any] | np.generic, **attributes: Any) -> str:
        names = []
        for value in inputs:
            if not isinstance(value, str):
                self.constants.append(numpy_helper.from_array(np.asarray(value), f"c{len(self.constants)}"))
                value = self.constants[-1].name
            names.append(value)
        output = f"v{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, names, [output], **attributes))
        return output

    def quantise(self, tokens: str) -> tuple[str, str]:
        peak = self.op("ReduceMax", self.op("Abs", tokens), axes=[1], keepdims=0)
        scale = self.op("Max", self.op("Mul", peak, np.float32(1 / 127)), np.float32(1e-9))
        zero = self.op("Expand", np.uint8(128), self.op("Shape", scale))
        return self.op("QuantizeLinear", tokens, scale, zero, axis=0), self.op(
            "Unsqueeze", scale, np.array([1])
        )

    def product(self, quantised: tuple[str, str], name: str) -> str:
        """A dense layer, less its bias, which the next step adds in the same pass."""
        matrix = self.weights[f"{name}.weight"].T
        steps = np.maximum(np.abs(matrix).max(axis=0), 1e-9) / WEIGHT_LEVELS
        levels = np.rint(matrix / steps).astype(np.int8)
        product = self.op(
            "MatMulIntegerToFloat",
            quantised[0],
            levels,
            np.float32(1),
            steps,
            np.uint8(128),
            domain="com.microsoft",
        )
        return self.op("Mul", product, quantised[1])

    def add_and_normalise(self, quantised: tuple[str, str], skip: str, block: str) -> str:
        # The fused SkipLayerNormalization takes ten times as long as these three steps.
        dense = self.op("Add", self.product(quantised, f"{block}.dense"), self.weights[f"{block}.dense.bias"])
        return self.normalise(self.op("Add", dense, skip), block)

    def normalise(self, tokens: str, block: str) -> str:
        gain, bias = (self.weights[f"{block}.LayerNorm.{part}"] for part in ("weight", "bias"))
        return self.op("LayerNormalization", tokens, gain, bias, epsilon=self.epsilon)


def quantised_bert(config: Mapping[str, Any], weights: Mapping[str, NDArray[np.float32]]) -> bytes:
    """A graph from `tokens`, summed input embeddings [texts, length, width], to the last layer's states."""
    width = config["hidden_size"]
    graph = _Graph(weights, config["layer_norm_eps"])
    shape, flat = graph.op("Shape", "tokens"), np.array([-1, width])
    states = graph.normalise(graph.op("Reshape", "tokens", flat), "embeddings")
    for number in range(config["num_hidden_layers"]):
        layer = f"encoder.layer.{number}"
        roles = [f"{layer}.attention.self.{role}" for role in ("query", "key", "value")]
        quantised = graph.quantise(states)
        attended = graph.op(
            "MultiHeadAttention",
            *(graph.op("Reshape", graph.product(quantised, role), shape) for role in roles),
            np.concatenate([weights[f"{role}.bias"] for role in roles]),
            num_heads=config["num_attention_heads"],
            domain="com.microsoft",
        )
        attended = graph.op("Reshape", attended, flat)
        states = graph.add_and_normalise(graph.quantise(attended), states, f"{layer}.attention.output")
        inner = graph.op(
            "BiasGelu",
            graph.product(graph.quantise(states), f"{layer}.intermediate.dense"),
            weights[f"{layer}.intermediate.dense.bias"],
            domain="com.microsoft",
        )
        states = graph.add_and_normalise(graph.quantise(inner), states, f"{layer}.output")
    output = graph.op("Reshape", states, shape)
    ends = [
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, ["texts", "length", width])]
        for name in ("tokens", output)
    ]
    model = helper.make_model(
        helper.make_graph(graph.nodes, "encoder", ends[0], ends[1], graph.constants),
        opset_imports=[helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)],
        ir_version=8,
    )
    serialised: bytes = model.SerializeToString()
    return serialised
