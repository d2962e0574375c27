"""Cut a scan into tiles that fit in memory. All lengths are in pixels after the zoom."""

import math
from dataclasses import dataclass

import numpy as np

from papflow.imaging.windows import window
from papflow.io.arrays import Bools, Floats, Pixels
from papflow.io.images.scan import Scan

SIDE = 1536
MARGIN = 64  # so that a nucleus on a border is seen whole
STEP = 32  # the detector's coarsest stride; all tiles of a scan share its grid
BAND = 4  # rows of tiles that are read together, so that their shared borders are decoded once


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

    @property
    def area(self) -> int:
        left, top, right, bottom = self.core
        return (right - left) * (bottom - top)


def tiles_of(scan: Scan, zoom: float) -> list[Tile]:
    across, down = (_spans(max(1, round(side * zoom))) for side in (scan.width, scan.height))
    return [
        Tile((left, top, right, bottom), (x, y, width, height))
        for band in range(0, len(down), BAND)
        for left, right, x, width in across
        for top, bottom, y, height in down[band : band + BAND]
    ]


def _spans(length: int) -> list[tuple[int, int, int, int]]:
    steps = math.ceil(length / STEP)
    each = STEP * math.ceil(steps / math.ceil(length / SIDE))
    spans = []
    for start in range(0, length, each):
        first, last = max(start - MARGIN, 0), min(start + each + MARGIN, steps * STEP)
        spans.append((start, min(start + each, length), first, last - first))
    return spans
