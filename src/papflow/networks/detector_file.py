"""The small network as ONNX, and its weights back from that file.

It is written layer by layer, as Keras's export of a network for images of any size is slow to run.
"""

from pathlib import Path

import keras
import numpy as np
import onnx
from keras import layers
from onnx import TensorProto, helper, numpy_helper

from papflow.networks.graph import Builder

GLASS = 8  # px; the brightest square of this side is taken for empty glass
OPSET = 18


def write_detector(model: keras.Model, path: Path) -> None:
    """From 8-bit pixels to the maps that `screen/detect.py` reads."""
    add = Builder("detector", OPSET)
    light = add("Cast", add("Transpose", "pixels", perm=[0, 3, 1, 2]), to=TensorProto.FLOAT)
    squares = add("AveragePool", light, kernel_shape=[GLASS] * 2, strides=[GLASS] * 2)
    white = add("Max", add("GlobalMaxPool", squares), np.array(1.0))
    made = {model.inputs[0].name: add("Sub", np.array(1.0), add("Div", light, white))}
    for layer in model.layers[1:]:
        given = [made[one.name] for one in keras.tree.flatten(layer.input)]
        made[layer.output.name] = _layer(add, layer, given)
    places, kinds, scale = (made[one.name] for one in model.outputs)
    maps = {"places": add("Sigmoid", places), "kinds": kinds, "scale": scale}
    for name, values in maps.items():
        add("Transpose", values, perm=[0, 2, 3, 1], out=name)
    pixels = helper.make_tensor_value_info("pixels", TensorProto.UINT8, ["N", "H", "W", 3])
    outputs = [helper.make_tensor_value_info(name, TensorProto.FLOAT, [None] * 4) for name in maps]
    graph = helper.make_graph(add.nodes, "detector", [pixels], outputs, add.constants)
    opsets = [helper.make_opsetid("", OPSET)]
    onnx.save(helper.make_model(graph, ir_version=8, opset_imports=opsets), path)


def _layer(add: Builder, layer: keras.Layer, given: list[str]) -> str:
    if isinstance(layer, layers.Add):
        return add("Add", *given)
    if isinstance(layer, layers.Concatenate):
        return add("Concat", *given, axis=1)
    if isinstance(layer, layers.UpSampling2D):
        doubling = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
        return add("Resize", *given, "", np.array([1.0, 1, 2, 2]), out="", **doubling)
    kernel, bias = layer.get_weights()
    padding = layer.kernel_size[0] - layer.strides[0]
    pads = [padding // 2] * 2 + [padding - padding // 2] * 2
    values = add(
        "Conv", *given, kernel.transpose(3, 2, 0, 1), bias, strides=layer.strides, pads=pads
    )
    return add("Relu", values) if layer.activation is keras.activations.relu else values


def load_detector(model: keras.Model, path: Path) -> None:
    """All but the layer of the classes, which are another study's."""
    graph = onnx.load(path).graph
    stored = {one.name: numpy_helper.to_array(one) for one in graph.initializer}
    saved = [node.input[1:] for node in graph.node if node.op_type == "Conv"]
    own = [layer for layer in model.layers if isinstance(layer, layers.Conv2D)]
    for layer, (kernel, bias) in zip(own, saved, strict=True):
        if layer.name != "classes":
            layer.set_weights([stored[kernel].transpose(2, 3, 1, 0), stored[bias]])
