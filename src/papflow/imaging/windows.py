"""A window on a field or a slide, at any scale."""

import cv2
import numpy as np

from papflow.imaging.resize import scale_to
from papflow.io.arrays import Pixels
from papflow.io.images.scan import Scan


def window(scan: Scan, zoom: float, x: int, y: int, width: int, height: int) -> Pixels:
    """A box of the scan as it would be if enlarged by `zoom`. Past its edges it is mirrored."""
    cuts, pads, sizes = [], [], []
    for start, length, whole in [(x, width, scan.width), (y, height, scan.height)]:
        side = max(1, round(whole * zoom))
        low = min(max(start, 0), side - 1)
        high = max(min(start + length, side), low + 1)
        first = min(round(low / zoom), whole - 1)
        cuts.append((first, max(1, min(round(high / zoom), whole) - first)))
        before = max(low - start, 0)
        pads.append((before, length - before - (high - low)))
        sizes.append(high - low)
    (left, wide), (top, tall) = cuts
    pixels = scale_to(scan.read(left, top, wide, tall, zoom), *sizes)
    return np.asarray(cv2.copyMakeBorder(pixels, *pads[1], *pads[0], cv2.BORDER_REFLECT))


def around(scan: Scan, zoom: float, x: float, y: float, side: int) -> Pixels:
    """The square around a point, which is given in the scan's own pixels."""
    return window(scan, zoom, round(x * zoom) - side // 2, round(y * zoom) - side // 2, side, side)
