"""Optional steps before resizing: the fusion paper's enhancement and active contour."""

from collections.abc import Sequence

import cv2
import numpy as np

from papflow.imaging.contour import chan_vese
from papflow.imaging.resize import shrink
from papflow.io.arrays import Pixels

CONTOUR_SIDE = 512  # px; the contour is found at no more than this size


def enhance(image: Pixels) -> Pixels:
    """A 6×6 mean filter, minus the Laplacian of its output."""
    mean = cv2.blur(image.astype(np.float32), (6, 6))
    return np.asarray(np.clip(mean - cv2.Laplacian(mean, -1) + 0.5, 0, 255), np.uint8)


def keep_cells(image: Pixels) -> Pixels:
    """Blank all else with its mean colour. Black would make the cut itself the strongest edge."""
    cells = chan_vese(cv2.cvtColor(shrink(image, CONTOUR_SIDE), cv2.COLOR_RGB2GRAY))
    full = np.asarray(cv2.resize(cells * np.uint8(255), image.shape[1::-1])) > 127
    glass = np.round(cv2.mean(image, (~full).view(np.uint8))[:3]).astype(np.uint8)
    return np.where(full[..., None], image, glass)


STEPS = {"enhance": enhance, "contour": keep_cells}


def prepare(image: Pixels, names: Sequence[str]) -> Pixels:
    for name in names:
        image = STEPS[name](image)
    return image
