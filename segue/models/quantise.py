"""Builds int8 ONNX graphs from a checkpoint's weights, with no torch.

Stock dynamic quantisation takes one scale for a whole batch, so a text's neighbours change its vector.
Here each token has its own scale, and integer products are exact.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

# On CPUs with no VNNI, pairs of products are summed in 16 bits, which full 8-bit weights would overflow.
WEIGHT_LEVELS = 63

Shapes = Mapping[str, Sequence[str | int]]


class Graph:
    def __init__(self) -> None:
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

    def product(self, quantised: tuple[str, str], matrix: NDArray[Any]) -> str:
        """Quantised tokens times a matrix [inputs, outputs]."""
        steps = (np.maximum(np.abs(matrix).max(axis=0), 1e-9) / WEIGHT_LEVELS).astype(np.float32)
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

    def serialised(self, inputs: Shapes, outputs: Shapes) -> bytes:
        ends = [
            [helper.make_tensor_value_info(name, TensorProto.FLOAT, shape) for name, shape in side.items()]
            for side in (inputs, outputs)
        ]
        model = helper.make_model(
            helper.make_graph(self.nodes, "encoder", ends[0], ends[1], self.constants),
            opset_imports=[helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)],
            ir_version=8,
        )
        serialised: bytes = model.SerializeToString()
        return serialised
