"""Why an image or its outline should not be measured as one cell."""

import cv2
import numpy as np

from papflow.arrays import Pixels
from papflow.imaging.measure import CELL_SIDE, quality
from papflow.imaging.resize import shrink

FEWEST_PIXELS = 20
MOST_SPOTS = 8


def doubt_image(image: Pixels) -> str:
    """Why this is not one cell to outline, if there is a reason."""
    if quality(image)[0] < 2:
        return "blank: nothing stands out from the background"
    if is_field(image):
        return "it looks like a field of many cells; crop one cell an image"
    return ""


def doubt_mask(image: Pixels, mask: Pixels) -> str:
    for value, part in [(2, "nucleus"), (1, "cytoplasm")]:
        if (pixels := int((mask == value).sum())) < FEWEST_PIXELS:
            return f"the {part} is too small to measure ({pixels} px)"
    return ""


def is_field(image: Pixels) -> bool:
    return bool(max(image.shape) > CELL_SIDE and _spots(image) > MOST_SPOTS)


def _spots(image: Pixels) -> int:
    """How many small regions are nearly as much darker than their surroundings as the darkest."""
    grey = cv2.GaussianBlur(cv2.cvtColor(shrink(image, 192), cv2.COLOR_RGB2GRAY), (0, 0), 1)
    width = max(3, max(grey.shape) // 12) | 1
    depth = np.asarray(cv2.morphologyEx(grey, cv2.MORPH_BLACKHAT, np.ones((width, width))))
    return (
        int(cv2.connectedComponents((depth > max(0.5 * depth.max(), 35)).astype(np.uint8))[0]) - 1
    )
