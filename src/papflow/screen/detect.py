"""Read the nuclei off the small network's maps of a tile, which it sees at half size."""

from typing import NamedTuple

import cv2
import numpy as np

from papflow.io.arrays import Floats, Pixels
from papflow.runtime.network import Network
from papflow.screen.cells import APART, distinct, sigmoid
from papflow.screen.tiles import Tile

SHRINK = 2
FAINTEST = 0.08
SUSPECT = 0.35  # is added to a peak that looks abnormal, as those in crowded groups are faint


class Peaks(NamedTuple):
    points: Floats  # in the pixels that the network saw
    height: Floats
    epithelial: Floats
    abnormal: Floats  # a logit
    classes: Floats  # logits


def find_peaks(network: Network, pixels: Pixels, least: float) -> Peaks:
    """The sides of the picture are multiples of 16."""
    places, kinds = (maps[0] for maps in network.outputs(pixels[None])[:2])
    fine = np.asarray(cv2.resize(places[..., 0], None, fx=2, fy=2, interpolation=cv2.INTER_CUBIC))
    tops = fine == cv2.dilate(fine, np.ones((3, 3)))
    rows, columns = np.nonzero(tops & (fine >= max(least - SUSPECT, min(least, FAINTEST))))
    points = (np.column_stack([columns, rows]) + 0.5) * len(pixels) / len(fine) - 0.5
    epithelial, logits = (_between(maps, points, len(pixels)) for maps in (places, kinds))
    height = (fine[rows, columns] + SUSPECT * sigmoid(logits[:, 0] + 1)).astype(np.float32)
    own = np.flatnonzero(height >= least)
    own = own[distinct(points[own] * SHRINK, height[own])]
    return Peaks(points[own], height[own], epithelial[own, 1], logits[own, 0], logits[own, 1:])


def _between(maps: Floats, points: Floats, height: int) -> Floats:
    """The maps' values at these points of a picture of this height."""
    last = np.array(maps.shape[1::-1]) - 1
    spots = np.clip((points + 0.5) * len(maps) / height - 0.5, 0, last)
    (left, top), (right, bottom) = np.floor(spots).astype(int).T, np.ceil(spots).astype(int).T
    across, down = (spots % 1).T[..., None]
    upper, lower = (maps[y, left] * (1 - across) + maps[y, right] * across for y in (top, bottom))
    return np.asarray(upper * (1 - down) + lower * down, np.float32)


def own_peaks(peaks: Peaks, tile: Tile) -> tuple[Peaks, Floats]:
    """With their points in the zoomed scan. Those just over the border count too."""
    points = (peaks.points + 0.5) * SHRINK - 0.5 + tile.box[:2]
    own = tile.holds(points, slack=APART / 2)
    return Peaks._make(column[own] for column in peaks), points[own]
