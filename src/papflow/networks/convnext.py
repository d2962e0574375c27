"""A ConvNeXt ("A ConvNet for the 2020s") as an ONNX graph, straight from timm's weights.

KerasHub cannot read these weights, and a Keras export of the same network is a third slower, as
it spells out each normalisation and GELU.
"""

import itertools
from pathlib import Path

import onnx
from onnx import TensorProto, helper
from safetensors.numpy import load_file

from papflow.networks.graph import Builder
from papflow.specs.errors import PapflowError


def load_convnext(path: Path) -> onnx.ModelProto:
    """Channels come last. Each block's output is named as timm names it: stages.2.blocks.0."""
    weights, add = load_file(path), Builder("convnext", opset=20)
    if "stages.0.blocks.0.gamma" not in weights:
        raise PapflowError(f"{path.name} holds no ConvNeXt from timm. Give other networks as ONNX.")

    def convolve(x: str, name: str, depthwise: bool = False) -> str:
        kernel, bias = weights[f"{name}.weight"], weights[f"{name}.bias"]
        side, x = kernel.shape[-1], add("Transpose", x, perm=[0, 3, 1, 2])
        if depthwise:
            x = add("Conv", x, kernel, bias, group=len(bias), pads=[side // 2] * 4)
        else:
            x = add("Conv", x, kernel, bias, strides=[side, side])
        return add("Transpose", x, perm=[0, 2, 3, 1])

    def normalise(x: str, name: str) -> str:
        scale, bias = weights[f"{name}.weight"], weights[f"{name}.bias"]
        return add("LayerNormalization", x, scale, bias, epsilon=1e-6)

    def dense(x: str, name: str, scale: str = "") -> str:
        kernel, bias = (
            weights[f"{name}.{p}"].T * weights.get(scale, 1) for p in ("weight", "bias")
        )
        return add("Add", add("MatMul", x, kernel), bias)

    x = normalise(convolve("input", "stem.0"), "stem.1")
    for stage in range(4):
        if stage:
            name = f"stages.{stage}.downsample"
            x = convolve(normalise(x, f"{name}.0"), f"{name}.1")
        names = (f"stages.{stage}.blocks.{block}" for block in itertools.count())
        for name in itertools.takewhile(lambda name: f"{name}.gamma" in weights, names):
            y = normalise(convolve(x, f"{name}.conv_dw", depthwise=True), f"{name}.norm")
            y = dense(add("Gelu", dense(y, f"{name}.mlp.fc1")), f"{name}.mlp.fc2", f"{name}.gamma")
            x = add("Add", x, y, out=name)
    start = helper.make_tensor_value_info("input", TensorProto.FLOAT, [None, None, None, 3])
    end = helper.make_tensor_value_info(x, TensorProto.FLOAT, None)
    graph = helper.make_graph(add.nodes, "convnext", [start], [end], add.constants)
    opsets = [helper.make_opsetid("", add.opset)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=9)
