"""A mask as an overlay to look at, and as GeoJSON for QuPath."""

import math
from typing import Any

import cv2
import numpy as np

from papflow.io.arrays import Bools, Pixels
from papflow.segment.seed import outlines

CELL, NUCLEUS, TRUTH = (0, 230, 255), (255, 225, 0), (255, 255, 255)


def overlay(image: Pixels, mask: Pixels, truth: Pixels | None = None) -> Pixels:
    drawn = np.array(image)
    width = max(1, round(max(image.shape) / 200))
    layers = [] if truth is None else [(truth > 0, TRUTH), (truth == 2, TRUTH)]
    for region, colour in [*layers, (mask > 0, CELL), (mask == 2, NUCLEUS)]:
        cv2.drawContours(drawn, outlines(region), -1, colour, width, cv2.LINE_AA)
    return drawn


def geojson(mask: Pixels, measurements: dict[str, float]) -> dict[str, Any]:
    """One cell object, in pixels from the image's top left corner."""
    features = []
    if mask.any():
        known = {name: value for name, value in measurements.items() if math.isfinite(value)}
        feature = {"type": "Feature", "geometry": _polygon(mask > 0)}
        if (mask == 2).any():
            feature["nucleusGeometry"] = _polygon(mask == 2)
        features.append(feature | {"properties": {"objectType": "cell", "measurements": known}})
    return {"type": "FeatureCollection", "features": features}


def _polygon(region: Bools) -> dict[str, Any]:
    """Along the pixels' edges, so that the ring has the region's area and never crosses itself."""
    # Pixels that touch at a corner only would pinch the ring, so such a corner is filled.
    region = region.copy()
    while (pinch := _pinches(region)).any():
        region[:-1, :-1] |= pinch
        region[:-1, 1:] |= pinch
    doubled = np.pad(region.repeat(2, axis=0).repeat(2, axis=1), 1)
    ring = max(outlines(doubled), key=cv2.contourArea)[:, 0] // 2
    ring = ring[(ring != np.roll(ring, 1, axis=0)).any(axis=1)]
    turns = (ring - np.roll(ring, 1, axis=0) != np.roll(ring, -1, axis=0) - ring).any(axis=1)
    corners = ring[turns][::-1].tolist()  # GeoJSON's outer rings have a positive signed area
    return {"type": "Polygon", "coordinates": [corners + corners[:1]]}


def _pinches(region: Bools) -> Bools:
    a, b, c, d = region[:-1, :-1], region[:-1, 1:], region[1:, :-1], region[1:, 1:]
    return np.asarray((a == d) & (b == c) & (a != b))
