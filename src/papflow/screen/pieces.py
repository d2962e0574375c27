"""The labelled parts of the training fields, ready to be cropped, in a file that memory maps."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np
from scipy.spatial import KDTree

from papflow.imaging.appearance import density
from papflow.imaging.windows import window
from papflow.io.arrays import Floats, Ints, Pixels
from papflow.runtime.network import Network
from papflow.screen.cells import sigmoid
from papflow.screen.detect import SHRINK, find_peaks
from papflow.screen.fields import UNKNOWN, Field
from papflow.screen.tiles import Tile

AROUND = 512  # px after the zoom; of a slide, so much is kept around a tile's labels
APART = 10  # px; a spot that is farther from every point is another thing
CLEAR = 0.3  # a teacher's peak, and its probability of an epithelial cell


@dataclass
class Piece:
    """Points are in the network's pixels."""

    levels: list[Pixels]  # at twice the network's scale, at its own, and at half of it
    glass: Floats  # the density of its background
    points: Floats
    classes: Ints
    guesses: Floats  # that a nucleus with no label is abnormal
    complete: bool  # every nucleus has a point, leucocytes' too
    dark: Floats  # spots that have no point


def pieces_of(field: Field, teacher: Network | None) -> Iterator[Piece]:
    """A teacher adds the cells that have no label, so that few labels do not unteach them."""
    scan, zoomed = field.scan(), (field.points + 0.5) * field.zoom
    whole = np.array([scan.width, scan.height]) * field.zoom
    for tile in field.tiles(field.zoom):
        corner, size = _box(tile, field.points * field.zoom if scan.is_slide else None, whole)
        levels = [
            window(scan, field.zoom / step, *(corner // step).tolist(), *(size // step).tolist())
            for step in (1, SHRINK, 2 * SHRINK)
        ]
        inside = ((zoomed >= corner) & (zoomed <= corner + size)).all(axis=1)
        if not inside.any():
            continue
        points, classes = (zoomed[inside] - corner) / SHRINK - 0.5, field.classes[inside]
        guesses, complete = np.zeros(len(points)), isinstance(field.source, Path)
        if teacher and not complete:
            more, theirs = _taught(teacher, levels[1], points)
            points, guesses = np.vstack([points, more]), np.r_[guesses, theirs]
            classes = np.r_[classes, np.full(len(more), UNKNOWN)]
        squares = cv2.resize(levels[1], None, fx=1 / 8, fy=1 / 8, interpolation=cv2.INTER_AREA)
        glass = density(np.asarray(squares, np.uint8).max(axis=(0, 1), keepdims=True)).ravel()
        yield Piece(levels, glass, points, classes, guesses, complete, _dark(levels[1], points))


def _box(tile: Tile, labels: Floats | None, whole: Floats) -> tuple[Ints, Ints]:
    """Its corner and size, in multiples of 4."""
    low, high = np.array(tile.box[:2]), np.minimum(np.add(tile.box[:2], tile.box[2:]), whole)
    if labels is not None:
        own = labels[tile.holds(labels, slack=1)]
        low = np.maximum(low, own.min(axis=0) - AROUND / 2)
        high = np.minimum(high, own.max(axis=0) + AROUND / 2)
    corner = low.astype(int) // 4 * 4
    return corner, np.maximum((high - corner).astype(int) // 4 * 4, 32)


def _elsewhere(spots: Floats, points: Floats) -> Ints:
    return np.flatnonzero(KDTree(points).query(spots)[0] > APART)


def _taught(teacher: Network, pixels: Pixels, points: Floats) -> tuple[Floats, Floats]:
    pads = [(0, -side % 16) for side in pixels.shape[:2]]
    peaks = find_peaks(teacher, np.pad(pixels, [*pads, (0, 0)], "symmetric"), CLEAR)
    new = _elsewhere(peaks.points, points)
    new = new[peaks.epithelial[new] > CLEAR]
    return peaks.points[new], sigmoid(peaks.abnormal[new])


def _dark(pixels: Pixels, points: Floats) -> Floats:
    """Leucocytes and debris are what it must learn to pass over."""
    grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY).astype(np.float32)
    dark = cv2.GaussianBlur(grey, (0, 0), 9) - cv2.GaussianBlur(grey, (0, 0), 3)
    spots = np.argwhere((dark == cv2.dilate(dark, np.ones((11, 11)))) & (dark > 6))
    places = spots[:, ::-1].astype(np.float64)
    return places[_elsewhere(places, points)]


def spooled(pieces: Iterable[Piece], path: Path) -> list[Piece]:
    """So that the labels of many slides need little memory."""
    kept, shapes = [], []
    with path.open("wb") as file:
        for piece in pieces:
            shapes.append([level.shape for level in piece.levels])
            file.writelines(level.tobytes() for level in piece.levels)
            kept.append(replace(piece, levels=[]))
    rest = np.asarray(np.memmap(path, mode="r"))
    for piece, own in zip(kept, shapes, strict=True):
        for shape in own:
            level, rest = np.split(rest, [math.prod(shape)])
            piece.levels.append(level.reshape(shape))
    return kept
