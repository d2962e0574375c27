"""A cell's measurements as a classifier's features. They come from the image alone."""

from collections.abc import Iterator

import numpy as np

from papflow.data.checked import StudyImage
from papflow.io.arrays import Floats, Pixels
from papflow.runtime.parallel import in_processes
from papflow.segment.doubt import is_field
from papflow.segment.measure import measure
from papflow.segment.scheme import segment_cell
from papflow.specs.errors import PapflowError


def cell_features(image: Pixels, mpp: float | None) -> Floats:
    values = np.array(list(measure(image, segment_cell(image), mpp).values()))
    # Sizes and ratios span orders of magnitude, which a linear head can't follow.
    return np.asarray(np.arcsinh(10 * np.nan_to_num(values)), np.float32)


def measure_cells(
    images: list[StudyImage], scales: Floats, rows: list[int], threads: int
) -> Iterator[Floats]:
    some = images[:: max(1, len(images) // 20)]
    if not some[0].crop and sum(is_field(one.read()) for one in some) > len(some) / 2:
        raise PapflowError(
            "These images are fields of many cells, and measuring needs one cell an image. Use "
            "another method or, for SIPaKMeD, set data.unit to cells."
        )
    return in_processes(_one, [images[row] for row in rows], scales[rows], workers=threads)


def _one(image: StudyImage, mpp: float) -> Floats:
    return cell_features(image.read(), mpp)
