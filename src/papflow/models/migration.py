"""Bring a screener of format 1 into the present shape, with the same answers for its cells.

It had a frozen network and a head that found nuclei, and a classifier that scored every one. The
first two become one detector that calls no cell abnormal, and the classifier becomes a closer look
that has the only say, and no bound.
"""

import math
from pathlib import Path
from statistics import NormalDist

import numpy as np
import onnx
from onnx import TensorProto, helper

from papflow.io.arrays import Floats
from papflow.models.folder import Manifest
from papflow.networks.graph import Builder
from papflow.specs.recipes import Blend, Limits

# Format 1 kept no normal cells' logits. They spread by 1.1 in CRIC's fields, and more elsewhere.
NORMAL_SD = 1.5
SMOOTHING = 0.6  # places


def migrate_screener(
    folder: Path, saved: Manifest, classes: int, normal_flagged: float
) -> tuple[bytes, Limits]:
    head = dict(np.load(folder / saved["detector_head"]))
    threshold = max(saved["threshold"], 1e-30)
    above_mean = NormalDist().inv_cdf(1 - float(np.clip(normal_flagged, 0.01, 0.5)))
    limits = Limits(
        nucleus=float(head["least"]),
        threshold=saved["threshold"],
        normal_mean=math.log(threshold / (1 - threshold)) - above_mean * NORMAL_SD,
        normal_sd=NORMAL_SD,
        blend=Blend(least=-math.inf, most=None, first=0, second=1, offset=0),
    )
    return _detector(onnx.load(folder / saved["detector"]), head, classes), limits


def _detector(model: onnx.ModelProto, head: dict[str, Floats], classes: int) -> bytes:
    graph, add = model.graph, Builder("migrated", model.opset_import[0].version)
    sides = add("Div", add("Shape", graph.input[0].name, start=1, end=3), np.array([4, 4]))
    maps = [add("Transpose", one.name, perm=[0, 3, 1, 2]) for one in graph.output]
    sizes = [add("Concat", add("Shape", one, end=2), sides, axis=0) for one in maps]
    maps = [add("Resize", m, "", "", s, mode="linear") for m, s in zip(maps, sizes, strict=True)]

    def mixed(values: str, weights: Floats, bias: Floats, out: str = "") -> str:
        return add("Add", add("MatMul", values, weights), bias, out=out)

    joined = add("Transpose", add("Concat", *maps, axis=1), perm=[0, 2, 3, 1])
    hidden = add("Relu", mixed(joined, head["hidden"], head["hidden_bias"]))
    scores = add("Sigmoid", mixed(hidden, head["score"], head["score_bias"]))
    bell = np.exp(-0.5 * (np.arange(-3, 4) / SMOOTHING) ** 2)
    padded = add("Pad", scores, np.array([0, 3, 3, 0] * 2), mode="reflect")
    kernel = np.outer(bell, bell)[None, None] / bell.sum() ** 2
    smooth = add("Conv", add("Transpose", padded, perm=[0, 3, 1, 2]), kernel)
    smooth = add("Transpose", smooth, perm=[0, 2, 3, 1])
    mixed(smooth, np.array([[1.0, 0]]), np.array([0.0, 1]), out="places")
    mixed(smooth, np.zeros((1, 1 + classes)), np.r_[-30, np.zeros(classes)], out="kinds")

    graph.node.extend(add.nodes)
    graph.initializer.extend(add.constants)
    del graph.output[:]
    for name in ("places", "kinds"):
        graph.output.append(helper.make_tensor_value_info(name, TensorProto.FLOAT, [None] * 4))
    return bytes(model.SerializeToString())
