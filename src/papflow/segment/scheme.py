"""The paper's scheme for one cropped cell: SLIC, Bayes, SLIC again, mixtures and a minimum cut."""

import cv2
import numpy as np

from papflow.imaging.measure import cielab
from papflow.imaging.resize import shrink
from papflow.io.arrays import Bools, Floats, Pixels
from papflow.segment.seed import filled, nucleus_seed, outlines
from papflow.segment.superpixels import Superpixels, bayes_odds, grabcut

SIDE = 96  # px; the cell is cut at no more than this size
COARSE, FINE = 100, 900  # superpixels


def segment_cell(image: Pixels) -> Pixels:
    """0 for background, 1 for cytoplasm and 2 for nucleus; all 0 if there is no dark region."""
    lab = cielab(shrink(image, SIDE))
    if min(lab.shape[:2]) < 4 or not (seed := nucleus_seed(lab[..., 0].copy())).any():
        return np.zeros(image.shape[:2], np.uint8)
    coarse, fine = Superpixels(lab, COARSE), Superpixels(lab, FINE)

    # Colour can't tell a nucleus from a dark neighbour, so the odds fall away from the seed.
    depth, radius = _depth(seed), float(np.sqrt(seed.sum() / np.pi))
    prior = np.clip(8 * depth / radius, -20, 20)
    around = depth > -max(3, 0.8 * radius)
    start = bayes_odds(coarse, seed, around & ~seed) + prior > 0
    nucleus = _piece(grabcut(fine, start, prior, around, 60 / radius), seed)

    # The cell is likely near its nucleus and unlikely in the corners of its crop. Elsewhere the
    # odds stay under what colour can overrule, so that a loose crop works too.
    depth = _depth(nucleus)
    out = _outwards(nucleus)
    prior = np.minimum(12 * (0.95 - out), 2) + 7 * np.exp(np.minimum(depth, 0) / 4)
    border = np.pad(np.zeros_like(seed[2:-2, 2:-2]), 2, constant_values=True)
    glass = (border & (lab[..., 0] >= np.median(lab[border, 0]))) | (out > 1.15)
    start = bayes_odds(coarse, (depth < 0) & (depth > -6), glass) + prior > 0
    cell = grabcut(fine, start | nucleus, prior + 20 * nucleus, ~nucleus, 8)

    nucleus = _smoothed(nucleus, min(1.2, radius / 5), image)
    cell = _smoothed(_piece(cell, _depth(seed) > 0), 2.4, image)
    return tidy(cell, nucleus)


def tidy(cell: Bools, nucleus: Bools) -> Pixels:
    """One nucleus inside one cell, neither with holes."""
    nucleus = _piece(nucleus, nucleus)
    cell = _piece(cell | nucleus, nucleus if nucleus.any() else cell)
    return cell.astype(np.uint8) + nucleus


def _outwards(nucleus: Bools) -> Floats:
    """0 at the centre; 1 on an ellipse that touches the crop's sides and leans as the nucleus."""
    m = cv2.moments(nucleus.astype(np.uint8))
    lean = np.clip(0.9 * m["mu11"] / max(np.sqrt(m["mu20"] * m["mu02"]), 1e-9), -0.7, 0.7)
    y, x = np.ix_(*(np.linspace(-1, 1, 2 * side + 1)[1::2] for side in nucleus.shape))
    return np.asarray(np.sqrt((y**2 + x**2 - 2 * lean * y * x) / (1 - lean**2)))


def _depth(region: Bools) -> Floats:
    """Distance from the boundary: positive inside, negative outside."""
    sides = (
        cv2.distanceTransform(side.astype(np.uint8), cv2.DIST_L2, 3) for side in (region, ~region)
    )
    return np.asarray(np.clip(next(sides) - next(sides), -SIDE, SIDE))


def _piece(region: Bools, anchor: Bools) -> Bools:
    """The part of the region that overlaps the anchor most, filled; failing that, the anchor."""
    pieces = (filled(outline, region.shape) for outline in outlines(region))
    best = max(pieces, key=lambda piece: (piece & anchor).sum(), default=anchor)
    return best if (best & anchor).any() else anchor


def _smoothed(region: Bools, sigma: float, like: Pixels) -> Bools:
    soft = cv2.GaussianBlur(region.astype(np.float32), (0, 0), sigma)
    return np.asarray(cv2.resize(soft, like.shape[1::-1], interpolation=cv2.INTER_LINEAR) > 0.5)
