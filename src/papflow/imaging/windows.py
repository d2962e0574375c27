"""A window on a field or a slide, at any scale."""

import cv2
import numpy as np

from papflow.imaging.resize import scale_to
from papflow.io.arrays import Pixels
from papflow.io.images.scan import Scan

GLIMPSE = 1024  # px


def window(
    scan: Scan, zoom: float, x: int, y: int, width: int, height: int, *, mirrored: bool = True
) -> Pixels:
    """A box of the scan as if enlarged by `zoom`. Past its edges it is mirrored, or else grey."""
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
    border = cv2.BORDER_REFLECT if mirrored else cv2.BORDER_CONSTANT
    return np.asarray(cv2.copyMakeBorder(pixels, *pads[1], *pads[0], border, value=(128,) * 3))


def around(
    scan: Scan, zoom: float, x: float, y: float, side: int, *, mirrored: bool = True
) -> Pixels:
    """The square around a point, which is given in the scan's own pixels."""
    left, top = (round(place * zoom) - side // 2 for place in (x, y))
    return window(scan, zoom, left, top, side, side, mirrored=mirrored)


def glimpse(scan: Scan) -> Pixels:
    """The busiest of nine fields, which stands for a slide in the audits.

    An overview would not do, as those of liquid-based slides all show the same disc.
    """
    width, height = min(GLIMPSE, scan.width), min(GLIMPSE, scan.height)
    fields = (
        window(
            scan, 1, (scan.width - width) * x // 4, (scan.height - height) * y // 4, width, height
        )
        for x in (2, 1, 3)
        for y in (2, 1, 3)
    )
    return max(fields, key=lambda field: field[::8, ::8].std(axis=(0, 1)).sum())
