"""From a new image to its feature vector, along the path that a study's images took."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from papflow.imaging.measure import colour_statistics
from papflow.imaging.prepare import prepare
from papflow.imaging.resize import resize
from papflow.io.arrays import Array, Floats, Pixels
from papflow.runtime.network import Device, Forward, Network, through
from papflow.specs.recipes import Extractor

Loader = Callable[[Path, Device], Network]


class Extraction:
    """In two steps: `inputs` goes image by image, and `features` in batches."""

    def __init__(self, extractors: list[Extractor], device: Device, load: Loader) -> None:
        self.extractors, self.device = extractors, device
        self.networks: list[list[Forward]] = [
            [load(path, device) for path in one.networks]
            or [colour_statistics if one.measure == "colour" else np.asarray]
            for one in extractors
        ]

    def inputs(self, image: Pixels, mpp: float | None = None) -> list[Array]:
        """One for each extractor. Those that prepare the image alike share the work."""
        made: dict[tuple[object, ...], Array] = {}
        for one in self.extractors:
            if one.measure == "cells":
                from papflow.features.cells import cell_features  # slow to import

                made[one.size, *one.prepare] = cell_features(image, one.mpp and (mpp or one.mpp))
            elif (one.size, *one.prepare) not in made:
                made[one.size, *one.prepare] = resize(prepare(image, one.prepare), one.size)
        return [made[one.size, *one.prepare] for one in self.extractors]

    def features(self, inputs: Sequence[list[Array]]) -> Floats:
        parts = []
        for number, (one, networks) in enumerate(zip(self.extractors, self.networks, strict=True)):
            values = np.stack([own[number] for own in inputs])
            count = self.device.batch(values[0])
            batches = np.split(values, range(count, len(values), count))
            parts.append(np.concatenate([through(networks, batch, one.views) for batch in batches]))
        return np.hstack(parts)
