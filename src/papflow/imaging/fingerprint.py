"""A few bytes by which a picture is known again when it is resized, turned or re-encoded.

They are the signs of its coarse waves, from which no cell can be made out.
"""

import cv2
import numpy as np

from papflow.imaging.resize import resize
from papflow.io.arrays import Bools, Pixels

SIDE, WAVES = 64, 16
MOST_DIFFERENT = 64  # of 256 bits; other fields differ in about 128, give or take 8


def fingerprints(image: Pixels) -> Pixels:
    """One for each flip and turn. The first is the picture's own."""
    grey = cv2.cvtColor(resize(image, SIDE), cv2.COLOR_RGB2GRAY).astype(np.float32)
    views = (np.rot90(side, k) for side in (grey, grey.T) for k in range(4))
    signs = [
        cv2.dct(np.ascontiguousarray(view))[1 : WAVES + 1, 1 : WAVES + 1] > 0 for view in views
    ]
    return np.packbits(np.reshape(signs, (8, -1)), axis=1)


def known(views: list[Pixels], seen: Pixels) -> Bools:
    """For each picture's fingerprints, whether one is among those seen."""
    apart = (np.bitwise_count(own[:, None] ^ seen).sum(axis=2) for own in views)
    return np.array([(bits <= MOST_DIFFERENT).any() for bits in apart], bool)
