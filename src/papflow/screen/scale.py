"""Settle the zoom that brings a scan to the model's scale, by what it states and what it shows."""

import contextlib
import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import cv2
import numpy as np

from papflow.io.arrays import Bools, Floats, Pixels
from papflow.io.images.scan import MPP_RANGE, Scan, UnreadableError
from papflow.runtime.network import Network
from papflow.screen.detect import SHRINK
from papflow.screen.readable import LEAST_CONTRAST, empty_kind
from papflow.screen.tiles import STEP, tiles_of
from papflow.specs.recipes import ScreenerRecipe

STATED, ESTIMATED = "stated", "estimated"
# Errors of scale are in doublings.
CLOSE = 0.45  # twice the spread of the estimate, so a scan that is so near is left as it is
EXACT = 0.1  # and so is one that looks this right as it is, whatever it looks like when shrunk
FAR = 0.7  # from a stated scale
KEENEST = (-1.3, -0.2)  # the errors that the network judges best
LEAST_WEIGHT = 30  # of the network's guesses; a few plain cells give so much
ROUNDS, ZOOMS = 8, (1 / 32, 16)
TILES, GLANCES = 6, 400  # of a slide: to judge, and to search for those
WIDEST = 6144  # px of a scan that are read at once, as it may have no small level


@dataclass
class Scale:
    zoom: float = 1.0
    mpp: float | None = None
    source: str = ""  # of the zoom; none if the scan was taken as it is
    doubt: str = ""


def settle_scale(network: Network, recipe: ScreenerRecipe, scan: Scan, mpp: float | None) -> Scale:
    if mpp and not MPP_RANGE[0] <= mpp <= MPP_RANGE[1]:
        raise UnreadableError(f"{mpp:g} microns per pixel is no scale for cells; correct it")
    if mpp and recipe.mpp:
        doubt = _doubt(network, scan, mpp, recipe.mpp) if recipe.judges_scale else ""
        return Scale(mpp / recipe.mpp, mpp, STATED, doubt)
    remedy = "give its microns per pixel with --mpp"
    remedy = remedy if recipe.mpp else "give those of the model's training fields with --model-mpp"
    if not recipe.judges_scale:
        if scan.is_slide:
            raise UnreadableError(f"this model cannot judge a slide's scale; {remedy}")
        return Scale(mpp=mpp)
    if not (zoom := _estimate(network, scan, 1.0)):
        return Scale(mpp=mpp, doubt=f"its scale cannot be told from its cells; {remedy}")
    return Scale(zoom, mpp or (recipe.mpp and float(f"{zoom * recipe.mpp:.4g}")), ESTIMATED)


def _doubt(network: Network, scan: Scan, mpp: float, model_mpp: float) -> str:
    zoom, given = mpp / model_mpp, f"its scale is given as {mpp:g} microns per pixel"
    if seen := _estimate(network, scan, zoom):
        far = abs(math.log2(seen / zoom)) > FAR
        return f"{given}, but its cells look like {seen * model_mpp:.2g}; correct it" * far
    if _looks_right(network, scan, zoom, CLOSE):
        return ""
    return f"{given}, but too little in it looks like cells of that size; check the scale and stain"


def _estimate(network: Network, scan: Scan, expected: float) -> float | None:
    """The zoom at which cells look right, or none if that is uncertain.

    It comes from far too small, and stops while cells are still small. That is where the network
    judges best: an enlarged normal nucleus looks like an abnormal one.
    """
    zoom = expected / 4
    for _ in range(ROUNDS):
        error, weight = _too_large_by(network, scan, zoom)
        if weight >= LEAST_WEIGHT and KEENEST[0] < error < KEENEST[1]:
            zoom *= 2**-error
            if abs(math.log2(zoom / expected)) < CLOSE or _looks_right(
                network, scan, expected, EXACT
            ):
                return expected
            error = _too_large_by(network, scan, zoom)[0]
            return float(f"{zoom * 2**-error:.3g}") if abs(error) < CLOSE else None
        step = sum(KEENEST) / 2 - error
        zoom *= 2 ** (step if weight >= LEAST_WEIGHT else max(step, 0.5))
        if not ZOOMS[0] < zoom < ZOOMS[1]:
            break
    return None


def _looks_right(network: Network, scan: Scan, zoom: float, within: float) -> bool:
    error, weight = _too_large_by(network, scan, zoom)
    return abs(error) < within and weight >= LEAST_WEIGHT


def _too_large_by(network: Network, scan: Scan, zoom: float) -> tuple[float, float]:
    """In doublings, and the weight of that guess."""
    tiles, widest = tiles_of(scan, zoom), STEP * math.ceil(WIDEST * zoom / STEP)

    def guesses() -> Iterator[Floats]:
        for number in np.random.default_rng(0).permutation(len(tiles))[:GLANCES]:
            x, y, width, height = tiles[number].box
            tile = replace(tiles[number], box=(x, y, min(width, widest), min(height, widest)))
            with contextlib.suppress(UnreadableError):  # the search will tell of it
                if len(tiles) == 1 or empty_kind(scan, zoom, tile) is None:
                    pixels = tile.read(scan, zoom, SHRINK)
                    yield network.outputs(pixels[None])[2][0][_shows_something(pixels)]

    errors, weights = np.vstack([np.empty((0, 2)), *itertools.islice(guesses(), TILES)]).T
    weights = np.logaddexp(0, weights - 2)  # as in networks/detector.py
    return float(errors @ weights / (weights.sum() + 0.3)), float(weights.sum())


def _shows_something(pixels: Pixels) -> Bools:
    """For each guess. Glass looks like any scale, and on a sparse slide would outvote the cells."""
    grey = cv2.pyrDown(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY))
    ranges = cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, np.ones((9, 9)))
    return np.asarray(ranges[4::8, 4::8] > 2 * LEAST_CONTRAST)
