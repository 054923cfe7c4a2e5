"""A BERT checkpoint as an int8 graph."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from segue.models.quantise import Graph


class _Bert(Graph):
    def __init__(self, weights: Mapping[str, NDArray[Any]], epsilon: float) -> None:
        super().__init__()
        self.weights = weights
        self.epsilon = epsilon

    def dense(self, quantised: tuple[str, str], name: str) -> str:
        """A dense layer, less its bias, which the next step adds in the same pass."""
        return self.product(quantised, self.weights[f"{name}.weight"].T)

    def add_and_normalise(self, quantised: tuple[str, str], skip: str, block: str) -> str:
        # The fused SkipLayerNormalization takes ten times as long as these three steps.
        dense = self.op("Add", self.dense(quantised, f"{block}.dense"), self.weights[f"{block}.dense.bias"])
        return self.normalise(self.op("Add", dense, skip), block)

    def normalise(self, tokens: str, block: str) -> str:
        gain, bias = (self.weights[f"{block}.LayerNorm.{part}"] for part in ("weight", "bias"))
        return self.op("LayerNormalization", tokens, gain, bias, epsilon=self.epsilon)


def quantised_bert(config: Mapping[str, Any], weights: Mapping[str, NDArray[np.float32]]) -> bytes:
    """A graph from `tokens`, summed input embeddings [texts, length, width], to the last layer's states."""
    width = config["hidden_size"]
    graph = _Bert(weights, config["layer_norm_eps"])
    shape, flat = graph.op("Shape", "tokens"), np.array([-1, width])
    states = graph.normalise(graph.op("Reshape", "tokens", flat), "embeddings")
    for number in range(config["num_hidden_layers"]):
        layer = f"encoder.layer.{number}"
        roles = [f"{layer}.attention.self.{role}" for role in ("query", "key", "value")]
        quantised = graph.quantise(states)
        attended = graph.op(
            "MultiHeadAttention",
            *(graph.op("Reshape", graph.dense(quantised, role), shape) for role in roles),
            np.concatenate([weights[f"{role}.bias"] for role in roles]),
            num_heads=config["num_attention_heads"],
            domain="com.microsoft",
        )
        attended = graph.op("Reshape", attended, flat)
        states = graph.add_and_normalise(graph.quantise(attended), states, f"{layer}.attention.output")
        inner = graph.op(
            "BiasGelu",
            graph.dense(graph.quantise(states), f"{layer}.intermediate.dense"),
            weights[f"{layer}.intermediate.dense.bias"],
            domain="com.microsoft",
        )
        states = graph.add_and_normalise(graph.quantise(inner), states, f"{layer}.output")
    output = graph.op("Reshape", states, shape)
    axes = ["texts", "length", width]
    return graph.serialised({"tokens": axes}, {output: axes})
