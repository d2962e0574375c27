"""A cell's measurements as a classifier's features. They come from the image alone."""

import numpy as np

from papflow.arrays import Floats, Pixels
from papflow.segment.measure import measure
from papflow.segment.scheme import segment_cell


def cell_features(image: Pixels, mpp: float | None) -> Floats:
    values = np.array(list(measure(image, segment_cell(image), mpp).values()))
    # Sizes and ratios span orders of magnitude, which a linear head can't follow.
    return np.asarray(np.arcsinh(10 * np.nan_to_num(values)), np.float32)
