"""Save a network as ONNX, which is what ships, and as Keras, which is what a GPU runs."""

from functools import partial
from pathlib import Path

import keras
import numpy as np
import onnx

from papflow.arrays import Array
from papflow.errors import PapflowError
from papflow.inference.runtime import Forward, Stage
from papflow.networks.device import Device, take_device


def export(model: keras.Model, stem: Path) -> None:
    """Write STEM.keras and STEM.onnx, and check that the two compute the same."""
    shape, dtype = model.input_shape[1:], model.inputs[0].dtype
    high = 255 if dtype == "uint8" else 1
    example = np.random.default_rng(0).uniform(0, high, (2, *shape)).astype(dtype)
    expected = keras.ops.convert_to_numpy(model(example, training=False))
    model.save(stem.with_suffix(".keras"))
    model.export(str(stem.with_suffix(".onnx")), format="onnx", verbose=False)
    _replace_erfc(stem.with_suffix(".onnx"))
    actual = Stage(stem.with_suffix(".onnx"), threads=1)(example)
    if not np.abs(actual - expected).max() <= 1e-3 * np.abs(expected).max():
        raise PapflowError(
            "The network's ONNX export does not compute what Keras does. Use another backbone."
        )


def _replace_erfc(path: Path) -> None:
    """A transformer's GELU is exported with Erfc, which ONNX lacks. It is 1 - Erf."""
    model = onnx.load(path)
    nodes = []
    for node in model.graph.node:
        if node.op_type == "Erfc":
            one, erf = (f"{node.output[0]}/{part}" for part in ("one", "erf"))
            nodes.append(onnx.helper.make_node("Constant", [], [one], value_float=1.0))
            nodes.append(onnx.helper.make_node("Erf", node.input, [erf]))
            nodes.append(onnx.helper.make_node("Sub", [one, erf], node.output))
        else:
            nodes.append(node)
    if len(nodes) > len(model.graph.node):
        del model.graph.node[:]
        model.graph.node.extend(nodes)
        onnx.save(model, path)


def load(path: Path) -> keras.Model:
    return keras.saving.load_model(path, compile=False)


def gpu_stages(paths: list[Path], threads: int) -> list[Forward]:
    device = take_device(gpu=True, threads=threads)
    return [partial(_forward, load(path), device) for path in paths]


def _forward(model: keras.Model, device: Device, values: Array) -> Array:
    """The card stays ours for as long as a stage holds on to the device."""
    return np.asarray(model.predict_on_batch(values))
