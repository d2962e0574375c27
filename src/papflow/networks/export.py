"""Save a network as ONNX, which is what runs once it is trained."""

from pathlib import Path

import keras
import numpy as np
import onnx

from papflow.runtime.network import CPU, Network
from papflow.specs.errors import PapflowError


def export(model: keras.Model, path: Path) -> None:
    """Checks that the file computes what the model does."""
    shape, dtype = model.input_shape[1:], model.inputs[0].dtype
    high = 255 if dtype == "uint8" else 1
    example = np.random.default_rng(0).uniform(0, high, (2, *shape)).astype(dtype)
    expected = keras.ops.convert_to_numpy(model(example, training=False))
    model.export(str(path), format="onnx", verbose=False)
    _replace_erfc(path)
    if not np.abs(Network(path, CPU)(example) - expected).max() <= 1e-3 * np.abs(expected).max():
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
