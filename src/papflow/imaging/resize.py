"""The one path from a decoded image to a network's input, for training and prediction alike."""

import cv2
import numpy as np

from papflow.io.arrays import Pixels


def resize(image: Pixels, size: int) -> Pixels:
    """Squeeze to a square, as the papers do."""
    return scale_to(image, size, size)


def scale_to(image: Pixels, width: int, height: int) -> Pixels:
    """Average over each new pixel's area or, where that is slow and gains nothing, interpolate."""
    large = min(width, height) >= 512
    # Halving has a fast path in OpenCV, and leaves little for the general one to do.
    while min(image.shape[1] / width, image.shape[0] / height) >= (2 if large else 4):
        half = (image.shape[1] // 2, image.shape[0] // 2)
        image = np.asarray(cv2.resize(image, half, interpolation=cv2.INTER_AREA))
    shrinks = image.shape[1] >= width and image.shape[0] >= height
    slight = image.shape[1] <= 2 * width and image.shape[0] <= 2 * height  # no pixel is skipped
    how = cv2.INTER_AREA if shrinks and not (large and slight) else cv2.INTER_LINEAR
    return np.asarray(cv2.resize(image, (width, height), interpolation=how))


def shrink(image: Pixels, longest: int) -> Pixels:
    """Keep the shape, and never enlarge."""
    height, width = image.shape[:2]
    factor = longest / max(height, width)
    if factor >= 1:
        return image
    return scale_to(image, max(1, round(width * factor)), max(1, round(height * factor)))
