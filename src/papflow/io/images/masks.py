"""Read a true mask: 0 for background, 1 for cytoplasm and 2 for nucleus."""

from pathlib import Path

import cv2
import numpy as np
from PIL import ExifTags, Image, ImageOps

from papflow.io.arrays import Array, Bools, Pixels
from papflow.io.images.pixels import upright
from papflow.io.images.read import open_image
from papflow.io.images.scan import UnreadableError, decoding

_HERLEV_CYTOPLASM, _HERLEV_NUCLEUS = (0, 0, 128), (0, 0, 255)
_REMEDY = "a mask holds 0 for background, 1 for cytoplasm and 2 for nucleus; save it so, as PNG"


def read_mask(path: Path, image_path: Path) -> Pixels:
    """Lined up with the upright image."""
    image = open_image(image_path)
    size = image.width, image.height
    stored = size[::-1] if image.orientation > 4 else size
    with decoding(), Image.open(path, formats=["JPEG", "PNG", "BMP", "TIFF"]) as mask:
        if sorted(mask.size) == sorted(size):
            # One with no rotation of its own was drawn on the image's pixels as they are stored.
            if ExifTags.Base.Orientation not in mask.getexif() and mask.size == stored:
                return upright(_regions(mask), image.orientation)
            ImageOps.exif_transpose(mask, in_place=True)
        if mask.size != size:
            raise UnreadableError(
                f"the mask is {mask.width}×{mask.height} but its image is "
                f"{image.width}×{image.height}; export both at one size"
            )
        return _regions(mask)


def _regions(mask: Image.Image) -> Pixels:
    rgb = np.asarray(mask.convert("RGB"))
    cytoplasm, nucleus = ((rgb == c).all(axis=2) for c in (_HERLEV_CYTOPLASM, _HERLEV_NUCLEUS))
    if cytoplasm.any():
        return np.asarray(cytoplasm + 2 * nucleus, np.uint8)
    values: Array = np.asarray(mask) if len(mask.getbands()) == 1 else rgb[..., 0]
    levels = np.unique(values[values > 0])
    if len(levels) > 2 or (len(mask.getbands()) > 2 and np.ptp(rgb, axis=2).any()):
        raise UnreadableError(_REMEDY)
    if levels.max(initial=0) <= 2:
        return values.astype(np.uint8)
    return np.searchsorted(levels, values, side="right").astype(np.uint8)


def require_right_way_out(mask: Pixels, image: Pixels) -> None:
    """Background lies around cytoplasm, and that around the nucleus, which is the darkest."""
    glass, cytoplasm, nucleus = (mask == value for value in range(3))
    if not (cytoplasm.any() and nucleus.any()):
        return
    grey, nesting = image.mean(axis=2), _nesting(nucleus, cytoplasm)
    rim = (cv2.dilate(nucleus.astype(np.uint8), np.ones((3, 3))) > 0) & ~nucleus
    others = min(grey[region].mean() for region in (glass, cytoplasm) if region.any())
    if nesting < -0.6:
        fault = "its nucleus surrounds its cytoplasm"
    elif nesting < 0.5 and grey[nucleus].mean() > others + 2:  # shape alone leaves some in doubt
        fault = "its nucleus is not the darkest part"
    elif cytoplasm[rim].mean() < 0.1:
        fault = "its nucleus lies in the background, apart from its cytoplasm"
    elif _enclosed(glass, nucleus) > 0.9 and grey[glass].mean() < grey[nucleus].mean():
        fault = "its background lies within its nucleus"
    else:
        return
    raise UnreadableError(f"{fault}, so it is inside out; {_REMEDY}")


def _nesting(inner: Bools, outer: Bools) -> float:
    """1 if the first lies wholly within the second, and -1 the other way round."""
    return _enclosed(inner, outer) - _enclosed(outer, inner)


def _enclosed(region: Bools, by: Bools) -> float:
    """The share of a region that lies within the convex outline of any piece of another."""
    pieces = cv2.findContours(by.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    covered = np.zeros(by.shape, np.uint8)
    for piece in pieces:
        cv2.fillConvexPoly(covered, cv2.convexHull(piece), (1,))
    return float(covered[region].mean()) if region.any() else 0.0
