"""Make a crop look as if another laboratory had stained, marked and scanned it.

Stains absorb light, so colours are changed, and things are laid over each other, as optical
densities: the negative logarithm of the share of light that passes.
"""

import cv2
import numpy as np

from papflow.io.arrays import Floats, Pixels

_DENSITY = -np.log((np.arange(256, dtype=np.float32) + 1) / 256)
_GREY = np.full((3, 3), 1 / 3)
_ABOUT_GREY = np.cross(np.eye(3), np.ones(3) / np.sqrt(3))
_NOISE = np.random.default_rng(0).normal(size=(384, 384, 3)).astype(np.float32)


def density(pixels: Pixels) -> Floats:
    return np.asarray(cv2.LUT(pixels, _DENSITY))


def restain(densities: Floats, glass: Floats, rng: np.random.Generator) -> Floats:
    """`glass` is the density of the empty background, which is taken off."""
    hue, strength = rng.normal(0, 0.27), np.exp(rng.normal(0.04, 0.3))
    saturation = 0 if rng.random() < 0.08 else np.exp(rng.normal(0, 0.3))
    colours = np.cos(hue) * (np.eye(3) - _GREY) + np.sin(hue) * _ABOUT_GREY
    mixing = _GREY + saturation * (colours + rng.normal(0, 0.06, (3, 3)))
    mixing *= strength
    return np.asarray(cv2.transform(densities, np.column_stack([mixing, -mixing @ glass])))


def clutter(side: int, rng: np.random.Generator) -> Floats:
    """The densities of something that is no epithelial cell."""
    kinds = [_pen, _dust, _red_cells, _leucocytes, _leucocytes, _granules, _granules]
    amounts, colour = kinds[rng.integers(len(kinds))](np.zeros((side, side), np.float32), rng)
    soft = cv2.GaussianBlur(amounts, (0, 0), rng.uniform(0.5, 1.4))
    return np.asarray(soft[..., None] * colour.astype(np.float32))


def _pen(empty: Floats, rng: np.random.Generator) -> tuple[Floats, Floats]:
    ends = rng.integers(-len(empty) // 4, len(empty) * 5 // 4, (3, 2), np.int32)
    cv2.polylines(empty, [ends], False, [1], int(np.exp(rng.uniform(0.7, 4.4))))
    return empty, rng.uniform(0.1, 1, 3) * rng.uniform(0.5, 4)


def _dust(empty: Floats, rng: np.random.Generator) -> tuple[Floats, Floats]:
    for centre in rng.uniform(0, len(empty), (rng.integers(1, 4), 2)):
        corners = centre + rng.normal(0, rng.uniform(2, 9), (7, 2))
        cv2.fillPoly(empty, [corners.astype(np.int32)], [1])
    return empty, rng.uniform(1, 1.3, 3) * rng.uniform(0.4, 3)


def _discs(empty: Floats, centres: Floats, radii: Floats) -> Floats:
    """Laid over each other."""
    for (x, y), axes in zip(centres.astype(int).tolist(), radii.astype(int).tolist(), strict=True):
        empty += cv2.ellipse(np.zeros_like(empty), (x, y), axes, 37 * x, 0, 360, [1], -1)
    return empty


def _red_cells(empty: Floats, rng: np.random.Generator) -> tuple[Floats, Floats]:
    centres = rng.normal(len(empty) / 2, len(empty) / 3, (rng.integers(3, 60), 2))
    colour = np.array([0.05, 0.4, 0.4]) + rng.uniform(0.1, 1, 3) * rng.uniform(0, 0.4)
    return _discs(empty, centres, rng.uniform(5, 8, centres.shape)), colour


def _leucocytes(empty: Floats, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """A clump of lobed nuclei, each in a little cytoplasm."""
    count = rng.integers(2, 16)
    centres = rng.uniform(0, len(empty), 2) + rng.normal(0, 3.5 * count**0.5, (count, 2))
    lobes = np.repeat(centres, 3, axis=0) + rng.normal(0, 2, (3 * count, 2))
    empty = _discs(empty, centres, rng.uniform(6, 9, centres.shape)) * rng.uniform(0, 0.3)
    return _discs(empty, lobes, rng.uniform(2, 5, lobes.shape)), _stain(rng) * rng.uniform(0.4, 1.6)


def _granules(empty: Floats, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """A cloud of bacteria, or of precipitate."""
    spread, side = rng.uniform(3, 10), len(empty)
    knots = rng.uniform(0, side, 2) + rng.normal(0, 1.3 * spread, (rng.integers(1, 7), 2))
    spots = rng.normal(knots, spread, (int(spread**2 * rng.uniform(1, 6)), len(knots), 2))
    np.add.at(empty, tuple(spots.reshape(-1, 2).astype(int).T % side), 1)
    return empty, _stain(rng) * rng.uniform(0.4, 2)


def _stain(rng: np.random.Generator) -> Floats:
    return np.asarray(rng.normal([0.9, 1.2, 0.7], 0.2))


def rescan(densities: Floats, blur: float, rng: np.random.Generator) -> Floats:
    """The share of light that passes, as a camera might record it. `blur` is in pixels."""
    light = cv2.exp(-np.maximum(densities, -0.1))
    if blur > 0.3:
        light = cv2.GaussianBlur(light, (0, 0), blur)
    if rng.random() < 0.2:
        sharpen = rng.uniform(0.3, 1.2)
        light = cv2.addWeighted(light, 1 + sharpen, cv2.GaussianBlur(light, (5, 5), 1), -sharpen, 0)
    # The colour of the glass is only estimated, and what is dark may be paled or blackened.
    tint = np.exp(rng.normal(0, 0.03, 3) - abs(rng.normal(0, 0.1)) + 0.02)
    flare = rng.normal(0.04, 0.13)
    light = cv2.transform(light, np.column_stack([np.diag(tint * (1 - flare)), tint * flare]))
    x, y = rng.integers(len(_NOISE) - len(light), size=2)
    noise = _NOISE[y : y + len(light), x : x + len(light)]
    return np.asarray(np.maximum(cv2.scaleAdd(noise, abs(rng.normal(0, 0.012)), light), 0))
