"""How well predicted masks match true ones."""

from typing import Any

import numpy as np

from papflow.arrays import Array, Floats, Ints, Pixels
from papflow.evaluate.metrics import mean_with_interval

REGIONS = {"nucleus": [2], "cytoplasm": [1], "cell": [1, 2]}
FIGURES = [f"{region}_{name}" for region in REGIONS for name in ("dice", "precision", "recall")]


def overlap(mask: Pixels, truth: Pixels) -> Floats:
    """One image's FIGURES. Finding nothing scores 0, so that failures stay in the mean."""
    pixels = np.bincount((3 * truth + mask).ravel(), minlength=9).reshape(3, 3)
    figures = []
    for values in REGIONS.values():
        both = pixels[np.ix_(values, values)].sum()
        true, found = pixels[values].sum(), pixels[:, values].sum()
        figures += [2 * both / max(true + found, 1), both / max(found, 1), both / max(true, 1)]
    return np.array(figures)


def by_class(
    figures: Floats, y: Ints, groups: Array, classes: list[str], seed: int
) -> list[dict[str, Any]]:
    """Means over images: first of all, then of each class that has any."""
    parts = [("all", y >= 0), *((name, y == k) for k, name in enumerate(classes))]
    return [
        {"class": name, "count": int(rows.sum())}
        | dict(zip(FIGURES, mean_with_interval(figures[rows], groups[rows], seed), strict=True))
        for name, rows in parts
        if rows.any()
    ]
