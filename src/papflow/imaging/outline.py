"""Outline nuclei from their centres, all of a tile's at once. Lengths are at about 0.5 µm a pixel.

An outline has a corner on each of a few rays. It is the smooth path round the centre along which
the picture brightens most.
"""

from typing import NamedTuple

import cv2
import numpy as np

from papflow.io.arrays import Floats, Ints, Pixels

RAYS = 16
_ANGLES = np.arange(RAYS) * 2 * np.pi / RAYS
DIRECTIONS = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)]).astype(np.float32)
_RADII = np.r_[0, 1, np.geomspace(2, 26, 25)].astype(np.float32)
BEND = 0.01  # what a step in or out from one ray to the next costs, in optical density


class Outlines(NamedTuple):
    radii: Floats  # for each nucleus, the distance to its edge along each direction
    darkness: Floats  # its mean optical density: log10 of the glass's brightness over its own


def outline(image: Pixels, centres: Floats) -> Outlines:
    if not len(centres):
        return Outlines(np.empty((0, RAYS)), np.empty(0))
    grey = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
    glass = cv2.resize(grey, None, fx=1 / 8, fy=1 / 8, interpolation=cv2.INTER_AREA).max()
    spots = centres[:, None, None].astype(np.float32) + DIRECTIONS[:, None] * _RADII[:, None]
    spots = spots.reshape(len(centres), -1, 2)
    soft = cv2.GaussianBlur(grey, (3, 3), 0.7)
    seen = cv2.remap(soft, spots, np.empty(0), cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
    light = np.log10((seen.reshape(len(centres), RAYS, -1) + np.float32(4)) / (float(glass) + 4))
    # Steps grow outwards, as the edges of large nuclei are softer. The root keeps the edge of the
    # cell from winning by that.
    rise = (light[..., 3:] - light[..., 1:-2]) / (_RADII[3:] - _RADII[1:-2]) ** 0.35
    steps = _best_ring(rise) + 2
    shares = (np.arange(len(_RADII)) < steps[..., None]) * np.gradient(_RADII**2)
    return Outlines(_RADII[steps], -(light * shares).sum(axis=(1, 2)) / shares.sum(axis=(1, 2)))


def _best_ring(gains: Floats) -> Ints:
    """A step along each ray. It goes round one and a half times, so that the ends meet."""
    count, _, length = gains.shape
    rays = np.arange(-RAYS // 4, RAYS + RAYS // 4) % RAYS
    moves = np.arange(-2, 3)
    costs = (BEND * moves**2).astype(np.float32)[:, None, None]
    before = np.arange(length) + 2 + moves[:, None]
    totals = np.full((len(rays) + 1, length + 4, count), -np.inf, np.float32)
    totals[0, 2:-2] = 0
    for k, ray in enumerate(rays):
        totals[k + 1, 2:-2] = (totals[k][before] - costs).max(axis=0) + gains[:, ray].T
    path = [totals[-1].argmax(axis=0)]
    for total in totals[-2:0:-1]:
        options = total[path[-1] + moves[:, None], np.arange(count)] - costs[..., 0]
        path.append(path[-1] + moves[options.argmax(axis=0)])
    return np.asarray(np.transpose(path[::-1][RAYS // 4 : -RAYS // 4]) - 2)


def areas(radii: Floats) -> Floats:
    """Of the polygons."""
    triangles = radii * np.roll(radii, 1, axis=1) * np.sin(_ANGLES[1]) / 2
    return np.asarray(triangles.sum(axis=1))
