"""Find nuclei: a frozen network's maps of a tile at half size, and a small head on each place."""

import cv2
import numpy as np

from papflow.classify.head import Arrays
from papflow.io.arrays import Floats, Ints
from papflow.io.images.scan import Scan
from papflow.runtime.network import Network
from papflow.screen.tiles import Tile

SHRINK = 2
CELL = 8  # px between the places that are scored
APART = 14  # px; two peaks that are closer are one nucleus
FAINTEST = 0.02


def maps_of(network: Network, scan: Scan, zoom: float, tile: Tile) -> Floats:
    """All the network's outputs on one grid, with channels last."""
    size = tile.box[2] // CELL, tile.box[3] // CELL
    maps = [one[0] for one in network.outputs(tile.read(scan, zoom, SHRINK)[None])]
    # OpenCV takes only so many channels at once.
    parts = [one[..., k : k + 128] for one in maps for k in range(0, one.shape[2], 128)]
    return np.dstack([cv2.resize(part, size) for part in parts])


def places(tile: Tile, rows: Floats | Ints, columns: Floats | Ints) -> Floats:
    return np.asarray((np.column_stack([columns, rows]) + 0.5) * CELL - 0.5 + tile.box[:2])


def find(head: Arrays, maps: Floats, tile: Tile) -> tuple[Floats, Floats]:
    """The points and scores of the peaks. Those just over the border count too; see `distinct`."""
    hidden = np.maximum(maps.reshape(-1, maps.shape[2]) @ head["hidden"] + head["hidden_bias"], 0)
    scores = 0.5 + 0.5 * np.tanh((hidden @ head["score"] + head["score_bias"]) / 2)
    smooth = cv2.GaussianBlur(scores.reshape(maps.shape[:2]), (0, 0), 0.6)
    fine = np.asarray(cv2.resize(smooth, None, fx=2, fy=2, interpolation=cv2.INTER_CUBIC))
    rows, columns = np.nonzero(
        (fine == cv2.dilate(fine, np.ones((3, 3)))) & (fine >= head["least"])
    )
    points = places(tile, rows / 2 - 0.25, columns / 2 - 0.25)
    own = np.flatnonzero(tile.holds(points, slack=APART / 2))
    own = own[distinct(points[own], fine[rows, columns][own])]
    return points[own], fine[rows, columns][own].astype(float)


def distinct(points: Floats, scores: Floats) -> Ints:
    """Keep the best of peaks that lie together, as when two tiles see one nucleus."""
    kept: dict[tuple[int, int], list[int]] = {}
    spots = points @ [1, 1j]
    for i in np.argsort(-scores, kind="stable").tolist():
        x, y = (points[i] // APART).astype(int).tolist()
        near = (j for a in (-1, 0, 1) for b in (-1, 0, 1) for j in kept.get((x + a, y + b), []))
        if all(abs(spots[i] - spots[j]) >= APART for j in near):
            kept.setdefault((x, y), []).append(i)
    return np.array(sorted(i for square in kept.values() for i in square), int)


def in_scan(points: Floats, scan: Scan, zoom: float) -> Floats:
    """In the scan's own whole pixels."""
    return np.asarray(np.clip(points / zoom, 0, [scan.width - 1, scan.height - 1]).round())
