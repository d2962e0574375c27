"""Find where to start: the darkest compact region near the centre."""

import cv2
import numpy as np

from papflow.io.arrays import Array, Bools, Floats

THRESHOLDS = 19


def filled(outline: Array, shape: tuple[int, ...]) -> Bools:
    return np.asarray(cv2.drawContours(np.zeros(shape, np.uint8), [outline], 0, (1,), -1) > 0)


def outlines(region: Array) -> list[Array]:
    found = cv2.findContours(region.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    return list(found[0])


def nucleus_seed(lightness: Floats) -> Bools:
    """Threshold at many levels, and keep the region that is most like a nucleus."""
    smooth = np.asarray(cv2.GaussianBlur(lightness, (0, 0), 1))
    edges = np.log(np.hypot(cv2.Sobel(smooth, -1, 1, 0), cv2.Sobel(smooth, -1, 0, 1)) + 0.5)
    height, width = smooth.shape
    best, seed = -np.inf, np.zeros(smooth.shape, bool)
    for level in np.linspace(smooth.min(), np.percentile(smooth, 92), THRESHOLDS + 1)[1:]:
        darker = (smooth < level).astype(np.uint8)
        for outline in outlines(cv2.morphologyEx(darker, cv2.MORPH_OPEN, np.ones((3, 3)))):
            m = cv2.moments(outline)
            if (area := m["m00"]) < 4:
                continue
            region = filled(outline, smooth.shape)
            x, y = outline[:, 0].T
            spread = np.sqrt(max(m["mu20"] * m["mu02"] - m["mu11"] ** 2, 1e-9))
            ellipse = min(1, area**2 / (4 * np.pi * spread))  # 1 for an ellipse, less for all else
            off_centre = np.hypot(
                2 * (m["m10"] / area + 0.5) / width - 1, 2 * (m["m01"] / area + 0.5) / height - 1
            )
            share = area / smooth.size
            # The weights were chosen on part of the Herlev development subset.
            score = (
                -9 * np.log(smooth[region].mean() + 5)  # dark
                + 2.9 * edges[y, x].mean()  # sharply bounded
                - np.log(1.01 - ellipse)
                - 5 * off_centre**2
                + (1.5 * np.log(share) - 7.3 * share)  # neither a speck nor the whole cell
            )
            if score > best:
                best, seed = score, region
    return seed
