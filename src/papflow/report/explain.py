"""Pictures of what a model looks at: occlusion heat maps, and its networks' feature maps."""

from pathlib import Path

import numpy as np
import onnx

from papflow.arrays import Array, Floats, Ints, Pixels
from papflow.imaging.resize import resize
from papflow.inference.classifier import Classifier
from papflow.inference.runtime import Stage, halve

GRID = 6
MAPS, DEPTHS = 6, 4


def worst_mistakes(y: Ints, p: Floats, normal: int) -> Ints:
    """Missed abnormal cases first, the gravest of them first, then by misplaced confidence."""
    predicted = p.argmax(axis=1)
    missed = (y >= normal) & (predicted < normal)
    order = np.lexsort([-p.max(axis=1), np.where(missed, -y, 0)])
    return np.asarray(order[(predicted != y)[order]])


def occlusion(classifier: Classifier, image: Pixels, target: int) -> Floats:
    """How much the class's probability falls, on a grid, where the image is covered with glass."""
    size = classifier.extractors[0][0]
    image = resize(image, size)
    glass = np.percentile(image, 90, axis=(0, 1))
    edges = np.linspace(0, size, GRID + 1).astype(int)
    corners = [(row, column) for row in range(GRID - 1) for column in range(GRID - 1)]
    covered = np.repeat(image[None], len(corners) + 1, axis=0)
    for copy, (row, column) in zip(covered[1:], corners, strict=True):
        copy[edges[row] : edges[row + 2], edges[column] : edges[column + 2]] = glass
    p = classifier.probabilities([{size: copy} for copy in covered])[:, target]
    fall, times = np.zeros((2, GRID, GRID))
    for value, (row, column) in zip(p[0] - p[1:], corners, strict=True):
        fall[row : row + 2, column : column + 2] += value
        times[row : row + 2, column : column + 2] += 1
    return np.asarray(fall / times)


def feature_maps(stages: list[str], image: Pixels, threads: int) -> list[Floats]:
    """The most varied channels at a few depths, from the first layer to the last."""
    values: Array = image[None]
    maps = []
    for path in stages:
        model = onnx.load(Path(path))
        active = [node.output[0] for node in model.graph.node if node.op_type in ("Relu", "Clip")]
        last = model.graph.output[0].name
        model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in active if name != last)
        outputs = Stage(model.SerializeToString(), threads).outputs(values)
        maps += [one[0] for one in [*outputs[1:], outputs[0]] if one.ndim == 4]
        values = halve(outputs[0])
    chosen = []
    for depth in np.unique(np.linspace(0, len(maps) - 1, DEPTHS).astype(int)) if maps else []:
        layer = maps[depth]
        if layer.shape[1] != layer.shape[2]:  # channels come last here
            layer = layer.transpose(2, 0, 1)
        chosen.append(layer[np.argsort(-layer.std(axis=(1, 2)))[:MAPS]])
    return chosen
