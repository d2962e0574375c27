"""The Chan–Vese contour: two regions of even grey, with a short boundary between them.

The energy is that of scikit-image's chan_vese. Evolving a level set takes hundreds of steps; here
the convex form of the same energy (Chan, Esedoglu and Nikolova) is solved by primal-dual steps.
"""

import cv2
import numpy as np

from papflow.io.arrays import Array, Bools, Floats

LENGTH_WEIGHT = 0.25  # for grey levels stretched to the range 0 to 1
DUAL = 0.5  # step size; the primal one is as large as stability then allows
_FORWARD, _BACKWARD = np.array([[0, -1, 1]], np.float32), np.array([[-1, 1, 0]], np.float32)


def chan_vese(grey: Array) -> Bools:
    """The darker region."""
    levels = (grey - grey.min()).astype(np.float32) / max(float(np.ptp(grey)), 1e-6)
    dark = cv2.GaussianBlur(levels, (0, 0), 1.5) < levels.mean()
    inside = ahead = dark.astype(np.float32)
    flow_x, flow_y = np.zeros((2, *grey.shape), np.float32)
    for _ in range(8):
        if dark.all() or not dark.any():
            return np.zeros(grey.shape, bool)
        low, high = (cv2.mean(levels, side.view(np.uint8))[0] for side in (dark, ~dark))
        cost = (high - low) * (2 * levels - low - high) / LENGTH_WEIGHT
        for _ in range(6):
            flow_x += _step(ahead, _FORWARD * DUAL, cv2.BORDER_REPLICATE)
            flow_y += _step(ahead, _FORWARD.T * DUAL, cv2.BORDER_REPLICATE)
            length = np.maximum(cv2.magnitude(flow_x, flow_y), 1)
            flow_x /= length
            flow_y /= length
            pull = _step(flow_x, _BACKWARD, cv2.BORDER_CONSTANT) - cost
            pull += _step(flow_y, _BACKWARD.T, cv2.BORDER_CONSTANT)
            moved = np.clip(cv2.scaleAdd(pull, 1 / (8 * DUAL), inside), 0, 1)
            inside, ahead = moved, cv2.addWeighted(moved, 2, inside, -1, 0)
        dark = inside > 0.5
    return np.asarray(dark)


def _step(values: Floats, kernel: Floats, border: int) -> Floats:
    return np.asarray(cv2.filter2D(values, -1, kernel, borderType=border))
