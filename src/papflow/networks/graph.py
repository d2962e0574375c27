"""Write an ONNX graph one operation at a time."""

from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from papflow.io.arrays import Array


class Builder:
    def __init__(self, prefix: str, opset: int) -> None:
        self.prefix, self.opset = prefix, opset
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []

    def __call__(self, kind: str, *inputs: str | Array, out: str = "", **attributes: Any) -> str:
        """Add a node, and return its output's name. An array becomes a constant."""
        names = [one if isinstance(one, str) else self._constant(one) for one in inputs]
        out = out or f"{self.prefix}/{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, names, [out], **attributes))
        return out

    def _constant(self, values: Array) -> str:
        values = values.astype(np.float32 if values.dtype.kind == "f" else np.int64)
        name = f"{self.prefix}/constant{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(values, name))
        return name

    def reduce(self, how: str, values: str, axis: int) -> str:
        """The axis stays, with length 1."""
        if self.opset < 18:  # the axes then moved from an attribute to an input
            return self(f"Reduce{how}", values, axes=[axis])
        return self(f"Reduce{how}", values, np.array([axis]))
