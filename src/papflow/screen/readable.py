"""Which parts of a tile can be read: not those that are empty glass, black or blurred."""

import cv2
import numpy as np

from papflow.io.arrays import Array, Floats, Ints, Pixels
from papflow.io.images.scan import Scan
from papflow.screen.tiles import Tile

GLASS, SHARP, SOFT, BLACK = range(4)
GLANCE = 8  # a nucleus is still a few pixels wide when it is this much smaller
BLOCK = 256  # px at half size, about; a few cells wide, so that most blocks hold a sharp edge
LEAST_CONTRAST = 10  # grey levels
DARKEST = 30  # grey levels; a block with nothing brighter is black
LEAST_SHARPNESS = 0.3  # of fine detail to coarse; a blur of about 1.5 µm brings cells below it


def empty_kind(scan: Scan, zoom: float, tile: Tile) -> int | None:
    """The kind of a tile in which nothing is darker than its surroundings. It reads few pixels.

    One cell is enough to count, and uneven light is not.
    """
    pixels = tile.read(scan, zoom, GLANCE)
    grey = cv2.blur(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), (2, 2))
    if cv2.morphologyEx(grey, cv2.MORPH_BLACKHAT, np.ones((15, 15))).max() >= LEAST_CONTRAST:
        return None
    if np.median(grey) < DARKEST:
        return BLACK
    # Cells that are far out of focus still change the hue, which uneven light does not.
    hues = np.diff(pixels[::8, ::8].astype(int), axis=2)
    return SOFT if np.ptp(hues, axis=(0, 1)).max() > 3 * LEAST_CONTRAST else GLASS


def block_kinds(pixels: Pixels) -> Ints:
    """A grid over a tile at half size. Shrinking comes first, so that noise is not detail."""
    grid = [max(1, round(side / BLOCK)) for side in pixels.shape[:2]]
    half = cv2.pyrDown(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)).astype(np.float32)
    eighth = cv2.pyrDown(cv2.pyrDown(half))
    # Coarse detail spills over a block's border, so fine detail must reach as far.
    fine = _highest(cv2.dilate(np.abs(cv2.Laplacian(half, -1)), np.ones((25, 25))), grid)
    coarse = _highest(np.abs(cv2.Laplacian(eighth, -1)), grid)
    brightest, darkest = _highest(eighth, grid), -_highest(-eighth, grid)
    kinds = {
        BLACK: brightest < DARKEST,
        SHARP: fine > np.maximum(LEAST_SHARPNESS * coarse, LEAST_CONTRAST),
        SOFT: (coarse > 2 * LEAST_CONTRAST) | (brightest - darkest > 4 * LEAST_CONTRAST),
    }
    return np.select(list(kinds.values()), list(kinds), GLASS)


def _highest(values: Array, grid: list[int]) -> Array:
    for axis, count in enumerate(grid):
        values = np.maximum.reduceat(values, np.arange(count) * values.shape[axis] // count, axis)
    return values


def kinds_at(kinds: Ints, pixels: Pixels, points: Floats) -> Ints:
    rows, columns = (points[:, ::-1] * kinds.shape / pixels.shape[:2]).astype(int).T
    return np.asarray(kinds[rows, columns])


def share_read(areas: Floats) -> tuple[float, str]:
    """From each kind's area in a scan: the share of all but glass, and what the rest is."""
    if not (total := areas[SHARP:].sum()):
        return 0, "it is blank"
    shares = {"blurred": areas[SOFT] / total, "black": areas[BLACK] / total}
    parts = [
        f"it is {word}" if share == 1 else f"{max(share, 0.01):.0%} of it is {word}"
        for word, share in shares.items()
        if share
    ]
    return float(areas[SHARP] / total), " and ".join(parts)
