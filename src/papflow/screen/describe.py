"""A frozen network's features for the cells of a tile."""

import numpy as np

from papflow.features.extract import Extraction
from papflow.io.arrays import Bools, Floats, Pixels
from papflow.runtime.network import Device, Network, halve
from papflow.specs.recipes import Extractor

SIDE = 64  # px of the tile at half size, so 32 µm; half of it is the tile's margin
AT_ONCE = 256


class Describer:
    def __init__(self, extractors: list[Extractor], device: Device) -> None:
        self.extraction = Extraction(extractors, device, Network)
        self.width = self._of([np.zeros((SIDE, SIDE, 3), np.uint8)]).shape[1] if extractors else 0

    def features(self, pixels: Pixels, points: Floats, wanted: Bools) -> Floats:
        """Zeros for the cells that are not wanted."""
        features = np.zeros((len(points), self.width), np.float16)
        if self.width:
            padded = np.pad(pixels, [(SIDE // 2,) * 2, (SIDE // 2,) * 2, (0, 0)], "symmetric")
            rows, corners = np.flatnonzero(wanted), np.ceil(points).astype(int)
            for own in (rows[start : start + AT_ONCE] for start in range(0, len(rows), AT_ONCE)):
                features[own] = self._of(
                    [padded[y : y + SIDE, x : x + SIDE] for x, y in corners[own]]
                )
        return features

    def _of(self, squares: list[Pixels]) -> Floats:
        return halve(self.extraction.features([*map(self.extraction.inputs, squares)]))
