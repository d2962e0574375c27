"""Sum up a feature map in one vector, within an ONNX graph."""

import cv2
import numpy as np

from papflow.io.arrays import Floats
from papflow.networks.graph import Builder
from papflow.specs.errors import PapflowError

LUMA = np.array([0.299, 0.587, 0.114])


def pool(
    add: Builder, how: str, values: str, shape: tuple[int, ...], pixels: str, size: int
) -> str:
    """`values` has channels last and, for one image, this shape. `pixels` is the image."""
    places = add("Reshape", values, np.array([0, -1, shape[-1]]))
    if how in ("mean", "max"):
        pooled = add.reduce(how.title(), places, 1)
    elif how == "spread":
        pooled = _centred(add, places, 1)[1]
    elif len(shape) != 3:
        raise PapflowError(
            f"The pool '{how}' needs outputs that are maps. Use mean, max or spread."
        )
    elif how == "centre":
        weights = np.exp(_bell(shape[0], 0.15))
        pooled = add("MatMul", weights / weights.sum(), places)
    else:
        pooled = add("MatMul", _nucleus(add, pixels, size, shape[0]), places)
    return add("Flatten", pooled)


def _centred(add: Builder, values: str, axis: int) -> tuple[str, str]:
    """The values less their mean, and their standard deviation."""
    centred = add("Sub", values, add.reduce("Mean", values, axis))
    return centred, add("Sqrt", add.reduce("Mean", add("Mul", centred, centred), axis))


def _bell(side: int, width: float) -> Floats:
    """The logarithm of a Gaussian over a square, as one row. Its width is a share of the side."""
    offsets = ((np.arange(side) + 0.5) / side - 0.5) ** 2
    return np.asarray(-(offsets[:, None] + offsets).reshape(1, -1) / (2 * width**2))


def _nucleus(add: Builder, pixels: str, size: int, side: int) -> str:
    """Weights for the places that are dark and near the centre, with no need to segment."""
    shrink = cv2.resize(np.eye(size), (side, size), interpolation=cv2.INTER_AREA)
    grey = add("MatMul", shrink.T, add("MatMul", add("MatMul", pixels, LUMA), shrink))
    light, spread = _centred(add, add("Reshape", grey, np.array([0, 1, -1])), 2)
    darkness = add("Div", light, add("Mul", add("Add", spread, np.array(1.0)), np.array(-0.5)))
    return add("Softmax", add("Add", darkness, _bell(side, 0.2)), axis=2)
