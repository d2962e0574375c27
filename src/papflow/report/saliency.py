"""Pictures of what a model looks at: occlusion heat maps, and its networks' feature maps."""

import numpy as np
import onnx

from papflow.imaging.prepare import prepare
from papflow.imaging.resize import resize
from papflow.io.arrays import Array, Floats, Ints, Pixels
from papflow.models.classifier import Classifier, Image
from papflow.runtime.network import Device, Network, halve
from papflow.specs.recipes import Extractor

GRID = 6
MAPS, DEPTHS = 6, 4


def worst_mistakes(y: Ints, p: Floats, normal: int) -> Ints:
    """Missed abnormal cases first, the gravest of them first, then by misplaced confidence."""
    predicted = p.argmax(axis=1)
    missed = (y >= normal) & (predicted < normal)
    order = np.lexsort([-p.max(axis=1), np.where(missed, -y, 0)])
    return np.asarray(order[(predicted != y)[order]])


def occlusion(classifier: Classifier, image: Pixels, mpp: float, target: int) -> Floats:
    """How much the class's probability falls, on a grid, where the image is covered with glass."""
    glass = np.percentile(resize(image, 64), 90, axis=(0, 1))
    ys, xs = (np.linspace(0, side, GRID + 1).astype(int) for side in image.shape[:2])
    corners = [(row, column) for row in range(GRID - 1) for column in range(GRID - 1)]

    def covered(corner: tuple[int, int] | None) -> Image:
        pixels = np.array(image)
        if corner:
            row, column = corner
            pixels[ys[row] : ys[row + 2], xs[column] : xs[column + 2]] = glass
        return Image(pixels, mpp)

    answers = classifier.assess([None, *corners], covered)
    p = np.array([answer.p for answer in answers])[:, target]
    fall, times = np.zeros((2, GRID, GRID))
    for value, (row, column) in zip(p[0] - p[1:], corners, strict=True):
        fall[row : row + 2, column : column + 2] += value
        times[row : row + 2, column : column + 2] += 1
    return np.asarray(fall / times)


def importance(classifier: Classifier, features: Floats, y: Ints) -> Floats:
    """For each feature, the summed rise in log loss when it is shuffled among these rows."""

    def loss(values: Floats) -> float:
        return float(-np.log(classifier.probabilities(values)[np.arange(len(y)), y] + 1e-9).sum())

    rng, rises = np.random.default_rng(0), []
    for column in range(features.shape[1]):
        shuffled = features.copy()
        shuffled[:, column] = rng.permutation(features[:, column])
        rises.append(loss(shuffled))
    return np.asarray(np.array(rises) - loss(features))


def feature_maps(extractor: Extractor, image: Pixels, device: Device) -> list[Floats]:
    """The most varied channels at a few depths, from the first layer to the last."""
    if not extractor.networks:
        return []
    values: Array = resize(prepare(image, extractor.prepare), extractor.size)[None]
    maps = []
    for path in extractor.networks:
        model = onnx.load(path)
        active = [n.output[0] for n in model.graph.node if n.op_type in ("Relu", "Clip", "Gelu")]
        last = model.graph.output[0].name
        model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in active if name != last)
        outputs = Network(model.SerializeToString(), device).outputs(values)
        maps += [one[0] for one in [*outputs[1:], outputs[0]] if one.ndim == 4]
        values = halve(outputs[0])
    chosen = []
    for depth in np.unique(np.linspace(0, len(maps) - 1, DEPTHS).astype(int)) if maps else []:
        layer = maps[depth]
        if layer.shape[1] != layer.shape[2]:  # channels come last here
            layer = layer.transpose(2, 0, 1)
        chosen.append(layer[np.argsort(-layer.std(axis=(1, 2)))[:MAPS]])
    return chosen
