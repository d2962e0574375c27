"""Size, shape, colour and texture of one cell and its nucleus."""

import cv2
import numpy as np

from papflow.imaging.measure import cielab
from papflow.io.arrays import Bools, Floats, Pixels
from papflow.segment.seed import outlines

_SHAPE = ["area", "perimeter", "major_axis", "minor_axis", "eccentricity", "roundness", "solidity"]
_LOOK = ["lightness", "a", "b", "lightness_sd", "contrast", "homogeneity", "entropy"]
NAMES = [
    *(f"{part}_{name}" for part in ("nucleus", "cell") for name in _SHAPE),
    "cytoplasm_area",
    "nucleus_to_cytoplasm",
    "nucleus_to_cell",
    "nucleus_offset",
    *(f"{part}_{name}" for part in ("nucleus", "cytoplasm") for name in _LOOK),
]
LEVELS = 32  # of lightness, for texture


def measure(image: Pixels, mask: Pixels, mpp: float | None = None) -> dict[str, float]:
    """Every one of NAMES, in microns if the scale is given; NaN for a part that is missing."""
    scale = mpp or 1.0
    values = dict.fromkeys(NAMES, np.nan)
    regions = {"nucleus": mask == 2, "cell": mask > 0, "cytoplasm": mask == 1}
    area = {part: int(region.sum()) for part, region in regions.items()}
    lab = cielab(image)
    for part, region in regions.items():
        found = {"area": area[part] * scale**2}
        if area[part] > 1:
            found |= _shape(region, scale) if part != "cytoplasm" else {}
            found |= _look(lab, region) if part != "cell" else {}
        values |= {f"{part}_{name}": value for name, value in found.items()}
    if area["nucleus"] and area["cytoplasm"]:
        values["nucleus_to_cytoplasm"] = area["nucleus"] / area["cytoplasm"]
        values["nucleus_to_cell"] = area["nucleus"] / area["cell"]
        inner, outer = (np.argwhere(regions[part]).mean(axis=0) for part in ("nucleus", "cell"))
        values["nucleus_offset"] = np.hypot(*(inner - outer)) / np.sqrt(area["cell"] / np.pi)
    return {name: float(value) for name, value in values.items()}


def _shape(region: Bools, scale: float) -> dict[str, float]:
    m = cv2.moments(region.astype(np.uint8), binaryImage=True)
    spread = np.array([[m["mu20"], m["mu11"]], [m["mu11"], m["mu02"]]]) / m["m00"]
    minor, major = 4 * np.sqrt(np.maximum(np.linalg.eigvalsh(spread), 0))
    outline = max(outlines(region), key=len)
    # Pixel steps overstate a smooth outline by 5.5% (Kulpa), and it runs half a pixel inside.
    perimeter = 0.948 * cv2.arcLength(outline, True) + np.pi
    return {
        "perimeter": perimeter * scale,
        "major_axis": major * scale,
        "minor_axis": minor * scale,
        "eccentricity": np.sqrt(1 - (minor / major) ** 2),
        "roundness": min(1, 4 * np.pi * m["m00"] / perimeter**2),
        "solidity": (cv2.contourArea(outline) + 1) / (cv2.contourArea(cv2.convexHull(outline)) + 1),
    }


def _look(lab: Floats, region: Bools) -> dict[str, float]:
    """Mean CIELAB colour, and Haralick's figures for neighbouring pixels within the region."""
    mean, spread = (np.ravel(part) for part in cv2.meanStdDev(lab, mask=region.astype(np.uint8)))
    level = np.minimum(lab[..., 0] * LEVELS / 100, LEVELS - 1).astype(int)
    counts = np.zeros(LEVELS**2)
    for grid, within in [(level, region), (level.T, region.T)]:
        pairs = (grid[:-1] * LEVELS + grid[1:])[within[:-1] & within[1:]]
        counts += np.bincount(pairs, minlength=LEVELS**2)
    both_ways = counts.reshape(LEVELS, LEVELS) + counts.reshape(LEVELS, LEVELS).T
    p = both_ways / max(both_ways.sum(), 1)
    gap = np.subtract.outer(np.arange(LEVELS), np.arange(LEVELS)) ** 2
    texture = [(p * gap).sum(), (p / (1 + gap)).sum(), -(p[p > 0] * np.log2(p[p > 0])).sum()]
    return dict(zip(_LOOK, [*mean, spread[0], *texture], strict=True))
