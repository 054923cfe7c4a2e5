"""The first layers of a Llama checkpoint as an int8 graph."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from segue.models.quantise import Graph

MOST_TOKENS = 256


def rotation(width: int) -> NDArray[np.float32]:
    """An orthogonal matrix (the DCT-IV). It spreads out a state's few huge values, for int8 to hold."""
    places = np.arange(width) + 0.5
    return (np.cos(np.outer(places, places) * np.pi / width) * (2 / width) ** 0.5).astype(np.float32)


class _Llama(Graph):
    def __init__(self, config: Mapping[str, Any], weights: Mapping[str, NDArray[Any]]) -> None:
        super().__init__()
        self._weights = weights
        self._epsilon = np.float32(config["rms_norm_eps"])
        self._rotation = rotation(config["hidden_size"])
        self._heads, self._groups = config["num_attention_heads"], config["num_key_value_heads"]
        self._head_width = width = config["hidden_size"] // self._heads
        angles = np.outer(np.arange(MOST_TOKENS), config["rope_theta"] ** (-np.arange(0, width, 2) / width))
        self._cosines = self._cropped(np.hstack([np.cos(angles), np.cos(angles)]), 0)
        self._sines = self._cropped(np.hstack([-np.sin(angles), np.sin(angles)]), 0)
        self._causal = self._cropped(np.triu(np.full((MOST_TOKENS, MOST_TOKENS), -1e4), 1), 0, 1)

    def normalise(self, states: str) -> str:
        """RMS normalisation, less its gain, which the next matrix takes up."""
        power = self.op("ReduceMean", self.op("Mul", states, states), axes=[1])
        return self.op("Div", states, self.op("Sqrt", self.op("Add", power, self._epsilon)))

    def attend(self, states: str, layer: str) -> str:
        quantised = self.quantise(self.normalise(states))
        queries, keys, values = (
            self.op(
                "Transpose",
                self.op(
                    "Reshape",
                    self._read(quantised, f"{layer}.input_layernorm", f"{layer}.self_attn.{role}_proj"),
                    np.array([0, self._groups, -1, self._head_width]),
                ),
                perm=[1, 2, 0, 3],
            )
            for role in "qkv"
        )
        queries = self.op("Mul", self._placed(queries), np.float32(self._head_width**-0.5))
        scores = self.op("MatMul", queries, self.op("Transpose", self._placed(keys), perm=[0, 1, 3, 2]))
        shares = self.op("Softmax", self.op("Add", scores, self._causal))
        attended = self.op("Transpose", self.op("MatMul", shares, values), perm=[2, 0, 1, 3])
        return self._write(self.op("Flatten", attended), f"{layer}.self_attn.o_proj", states)

    def feed_forward(self, states: str, layer: str) -> str:
        quantised = self.quantise(self.normalise(states))
        gate, up = (
            self._read(quantised, f"{layer}.post_attention_layernorm", f"{layer}.mlp.{role}_proj")
            for role in ("gate", "up")
        )
        inner = self.op("Mul", self.op("Mul", gate, self.op("Sigmoid", gate)), up)
        return self._write(inner, f"{layer}.mlp.down_proj", states)

    def _read(self, quantised: tuple[str, str], norm: str, name: str) -> str:
        matrix = self._weights[f"{name}.weight"] * self._weights[f"{norm}.weight"]
        return self.product(quantised, (matrix @ self._rotation).T)

    def _write(self, inner: str, name: str, states: str) -> str:
        matrix = self._weights[f"{name}.weight"].T @ self._rotation
        return self.op("Add", states, self.product(self.quantise(inner), matrix))

    def _placed(self, heads: str) -> str:
        """Rotary position embedding."""
        edges = np.array([[0], [self._head_width // 2], [self._head_width]])
        first, second = (self.op("Slice", heads, *edges[half : half + 2], np.array([3])) for half in (0, 1))
        swapped = self.op("Concat", second, first, axis=3)
        return self.op("Add", self.op("Mul", heads, self._cosines), self.op("Mul", swapped, self._sines))

    def _cropped(self, table: NDArray[Any], *axes: int) -> str:
        length = self.op("Gather", self.op("Shape", "tokens"), np.zeros(len(axes), np.int64))
        return self.op(
            "Slice", table.astype(np.float32), np.zeros(len(axes), np.int64), length, np.array(axes)
        )


def quantised_llama(config: Mapping[str, Any], weights: Mapping[str, NDArray[Any]], layers: int) -> bytes:
    """A graph from `tokens`, rotated embeddings [length, width], to the normalised states after `layers`."""
    graph, states = _Llama(config, weights), "tokens"
    for number in range(layers):
        layer = f"model.layers.{number}"
        states = graph.feed_forward(graph.attend(states, layer), layer)
    axes = ["length", config["hidden_size"]]
    return graph.serialised({"tokens": axes}, {graph.normalise(states): axes})
