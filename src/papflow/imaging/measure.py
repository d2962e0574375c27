"""Plain numbers about an image: its colour, and whether there is anything sharp to see."""

import cv2
import numpy as np

from papflow.imaging.resize import shrink
from papflow.io.arrays import Floats, Pixels

CELL_SIDE = 400  # px; images no larger are taken for single cells


def cielab(image: Pixels) -> Floats:
    return np.asarray(cv2.cvtColor(image.astype(np.float32) / 255, cv2.COLOR_RGB2Lab), np.float32)


def colour_statistics(images: Pixels) -> Floats:
    """Mean and standard deviation of red, green and blue: stain, and no shape."""
    rows = [np.concatenate(cv2.meanStdDev(image)).ravel() for image in images]
    return np.array(rows, np.float32)


def quality(image: Pixels) -> tuple[float, float]:
    """Contrast in grey levels, and sharpness as the ratio of fine detail to coarse detail.

    Both use bands of spatial frequency, so sensor noise and uneven light count for little, and
    both take the strongest responses, so that one cell on empty glass is enough.
    """
    grey = cv2.cvtColor(shrink(image, 384), cv2.COLOR_RGB2GRAY).astype(np.float32)
    blurred = [cv2.GaussianBlur(grey, (0, 0), sigma) for sigma in (0.8, 1.6, 3.2, 6.4)]
    fine, coarse = (np.abs(blurred[i] - blurred[i + 1]).ravel() for i in (0, 2))
    rank = int(0.999 * (grey.size - 1))
    detail, contrast = (float(np.partition(band, rank)[rank]) for band in (fine, coarse))
    return contrast, detail / max(contrast, 1e-3)
