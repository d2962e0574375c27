"""How well predicted masks match true ones."""

import numpy as np

from papflow.evaluate.metrics import mean_with_interval
from papflow.evaluate.results import Overlap
from papflow.io.arrays import Array, Floats, Ints, Pixels

REGIONS = {"nucleus": [2], "cytoplasm": [1], "cell": [1, 2]}
FIGURES = [f"{region}_{name}" for region in REGIONS for name in ("dice", "precision", "recall")]


def overlap(mask: Pixels, truth: Pixels) -> Floats:
    """One image's FIGURES. Finding nothing scores 0, so that failures stay in the mean."""
    pixels = np.bincount((3 * truth + mask).ravel(), minlength=9).reshape(3, 3)
    figures = []
    for values in REGIONS.values():
        both = pixels[np.ix_(values, values)].sum()
        true, found = int(pixels[values].sum()), int(pixels[:, values].sum())
        figures += [2 * both / max(true + found, 1), both / max(found, 1), both / max(true, 1)]
    return np.array(figures)


def by_class(
    figures: Floats, y: Ints, groups: Array, classes: list[str], seed: int
) -> list[Overlap]:
    """Means over images: first of all, then of each class that has any."""
    parts = [("all", y >= 0), *((name, y == k) for k, name in enumerate(classes))]
    overlaps = []
    for name, rows in parts:
        if rows.any():
            means = mean_with_interval(figures[rows], groups[rows], seed)
            overlaps.append(Overlap(name, int(rows.sum()), dict(zip(FIGURES, means, strict=True))))
    return overlaps
