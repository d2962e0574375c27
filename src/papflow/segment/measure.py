"""Size, shape, colour and texture of one cell and its nucleus."""

import cv2
import numpy as np

from papflow.arrays import Bools, Floats, Pixels
from papflow.imaging.measure import CELL_SIDE, cielab, quality
from papflow.imaging.resize import shrink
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
FEWEST_PIXELS = 20
LEVELS = 32  # of lightness, for texture
MOST_SPOTS = 8


def doubt_image(image: Pixels) -> str:
    """Why this is not one cell to outline, if there is a reason."""
    if quality(image)[0] < 2:
        return "blank: nothing stands out from the background"
    if is_field(image):
        return "it looks like a field of many cells; crop one cell an image"
    return ""


def doubt_mask(mask: Pixels) -> str:
    for value, part in [(2, "nucleus"), (1, "cytoplasm")]:
        if (pixels := int((mask == value).sum())) < FEWEST_PIXELS:
            return f"the {part} is too small to measure ({pixels} px)"
    return ""


def is_field(image: Pixels) -> bool:
    return bool(max(image.shape) > CELL_SIDE and _spots(image) > MOST_SPOTS)


def _spots(image: Pixels) -> int:
    """How many small regions are nearly as much darker than their surroundings as the darkest."""
    grey = cv2.GaussianBlur(cv2.cvtColor(shrink(image, 192), cv2.COLOR_RGB2GRAY), (0, 0), 1)
    width = max(3, max(grey.shape) // 12) | 1
    depth = np.asarray(cv2.morphologyEx(grey, cv2.MORPH_BLACKHAT, np.ones((width, width))))
    return (
        int(cv2.connectedComponents((depth > max(0.5 * depth.max(), 35)).astype(np.uint8))[0]) - 1
    )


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
