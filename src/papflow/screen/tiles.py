"""Cut a scan into tiles that fit in memory. All lengths are in pixels after the zoom."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from papflow.imaging.windows import window
from papflow.io.arrays import Bools, Floats, Pixels
from papflow.io.images.scan import Scan

SIDE = 1536
MARGIN = 64  # so that a nucleus on a border is seen whole
STEP = 32  # the detector's coarsest stride; all tiles of a scan share its grid
GLANCE = 8  # a nucleus is still a few pixels wide when it is this much smaller
LEAST_CONTRAST = 10  # grey levels


@dataclass(frozen=True)
class Tile:
    """The part of a scan that it answers for, and the larger part that it looks at."""

    core: tuple[int, int, int, int]  # left, top, right, bottom
    box: tuple[int, int, int, int]  # left, top, width, height

    def read(self, scan: Scan, zoom: float, shrink: int) -> Pixels:
        return window(scan, zoom / shrink, *(length // shrink for length in self.box))

    def holds(self, points: Floats, slack: float = 0) -> Bools:
        low, high = np.array(self.core[:2]) - slack, np.array(self.core[2:]) + slack
        return np.asarray(((points >= low) & (points < high)).all(axis=1))

    def is_glass(self, scan: Scan, zoom: float) -> bool:
        """Nothing is darker than its surroundings. One cell is enough, and uneven light is not."""
        grey = cv2.cvtColor(self.read(scan, zoom, GLANCE), cv2.COLOR_RGB2GRAY)
        spots = cv2.morphologyEx(cv2.blur(grey, (2, 2)), cv2.MORPH_BLACKHAT, np.ones((15, 15)))
        return bool(spots.max() < LEAST_CONTRAST)


def tiles_of(scan: Scan, zoom: float) -> list[Tile]:
    across, down = (_spans(max(1, round(side * zoom))) for side in (scan.width, scan.height))
    return [
        Tile((left, top, right, bottom), (x, y, width, height))
        for top, bottom, y, height in down
        for left, right, x, width in across
    ]


def _spans(length: int) -> list[tuple[int, int, int, int]]:
    steps = math.ceil(length / STEP)
    each = STEP * math.ceil(steps / math.ceil(length / SIDE))
    spans = []
    for start in range(0, length, each):
        first, last = max(start - MARGIN, 0), min(start + each + MARGIN, steps * STEP)
        spans.append((start, min(start + each, length), first, last - first))
    return spans
