"""Why an image or its outline should not be measured as one cell."""

import cv2
import numpy as np

from papflow.imaging.measure import cielab, quality
from papflow.imaging.resize import scale_to
from papflow.io.arrays import Array, Bools, Floats, Pixels

FEWEST_PIXELS = 20
SIDE = 96  # px; outlines are judged at this size, so the magnification plays no part
# Chosen on the development subsets; benchmarks/segmentation.py shows what they catch and cost.
MOST_SPOTS = 12
MOST_EDGELESS = 0.5
MOST_UNEVEN = 0.076
MOST_RIVAL = 0.9


def doubt_image(image: Pixels) -> str:
    """Why this is not one cell to outline, if there is a reason."""
    if quality(image)[0] < 2:
        return "blank: nothing stands out from the background; check the crop and the focus"
    if is_field(image):
        return "it looks like a field of many cells; crop one cell an image"
    return ""


def doubt_mask(image: Pixels, mask: Pixels) -> str:
    """Why this outline is not that of one whole cell, if there is a reason."""
    for value, part in [(2, "nucleus"), (1, "cytoplasm")]:
        if (pixels := int((mask == value).sum())) < FEWEST_PIXELS:
            return f"the {part} is too small to measure ({pixels} px); crop one cell at full size"
    lab = _blur(cielab(_scaled(image, SIDE)), 1)
    mask = np.asarray(cv2.resize(mask, lab.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT))
    if not ((mask == 2).any() and (mask == 1).any()):
        return "the nucleus or cytoplasm is a speck in this image; crop closer to one cell"
    cell, nucleus, light = mask > 0, mask == 2, lab[..., 0].copy()
    plasma = np.median(lab[mask == 1], axis=0)
    clear = cell & ~_grown(nucleus, 3)  # of the nucleus's blurred rim
    # A thin rim of cytoplasm is faint and fills a tight crop even when it is outlined well, so
    # faults count by the cytoplasm's share. Otherwise high grades would be flagged most.
    share = (mask == 1).sum() / cell.sum()

    contrast = float(np.linalg.norm(plasma - np.median(lab[nucleus], axis=0)))
    if share * _edgeless(lab, cell, 0.1 * contrast) > MOST_EDGELESS:
        return (
            "much of the outline follows the image's border or no visible edge; crop one whole "
            "cell, with a narrow margin"
        )
    spread = np.sqrt(share * ((light[clear] - plasma[0]) ** 2).sum() / cell.sum())
    if spread / (np.ptp(light) + 50) > MOST_UNEVEN:  # the 50 spares images of little contrast
        return (
            "the cytoplasm is so uneven that the outline likely takes in other cells or "
            "background; crop closely around a cell that lies free"
        )
    if _rival(light, nucleus, clear & ~_near_outline(cell, 6)) > MOST_RIVAL:
        return (
            "the outline holds a second nucleus or a white blood cell; crop closely around a "
            "cell that lies free"
        )
    return ""


def is_field(image: Pixels) -> bool:
    """Whether there are many dark spots. Their depth is relative, so the stain plays no part."""
    grey = cv2.cvtColor(_scaled(image, 128), cv2.COLOR_RGB2GRAY)
    density = np.log(grey.astype(np.float32) + 20)
    deep = 0.07 * max(float(np.ptp(_blur(density, 1.5))), 0.1)  # on empty glass, noise is no spot
    return bool((_spots(density, 1.5) > deep).sum() > MOST_SPOTS)


def _edgeless(lab: Floats, cell: Bools, least: float) -> float:
    """The share of the outline that is on the border, or has much the same colour on both sides."""
    outline = _near_outline(cell, 1)
    inside, outside = (
        _blur(lab * side[..., None], 3) / (_blur(side, 3)[..., None] + 1e-6)
        for side in (cell, ~cell)
    )
    edge = np.linalg.norm(inside - outside, axis=2) > least
    return float(1 - (outline & edge)[1:-1, 1:-1].sum() / outline.sum())


def _rival(light: Floats, nucleus: Bools, plasma: Bools) -> float:
    """The deepest spot in the cytoplasm that is about as dark as the nucleus, against its own."""
    if not plasma.any():
        return 0
    spots = _spots(light, max(1.5, np.sqrt(nucleus.sum() / np.pi) / 1.5))
    dark = light < 0.75 * np.median(light[nucleus]) + 0.25 * np.median(light[plasma])
    return float(spots[plasma & dark].max(initial=0) / spots[_grown(nucleus, 3)].max(initial=3))


def _spots(grey: Floats, sigma: float) -> Floats:
    """At the centre of each dark spot, its depth. The lesser curvature ignores folds and edges."""
    smooth = _blur(grey, sigma)
    xx, yy, xy = (cv2.Sobel(smooth, -1, x, y) / 4 for x, y in [(2, 0), (0, 2), (1, 1)])
    depth = (sigma**2 * ((xx + yy) / 2 - np.hypot((xx - yy) / 2, xy))).astype(np.float32)
    return np.asarray(depth * (depth == cv2.dilate(depth, np.ones((5, 5)))))


def _scaled(image: Pixels, longest: int) -> Pixels:
    height, width = (max(1, round(n * longest / max(image.shape[:2]))) for n in image.shape[:2])
    return scale_to(image, width, height)


def _blur(values: Array, sigma: float) -> Floats:
    return np.asarray(cv2.GaussianBlur(values.astype(np.float32), (0, 0), sigma))


def _near_outline(cell: Bools, within: int) -> Bools:
    return cell & _grown(np.pad(~cell, 1, constant_values=True), within)[1:-1, 1:-1]


def _grown(region: Bools, by: int) -> Bools:
    return np.asarray(cv2.dilate(region.astype(np.uint8), np.ones((2 * by + 1,) * 2)) > 0)
