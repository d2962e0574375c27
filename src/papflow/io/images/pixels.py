"""From the values that a file stores to upright 8-bit RGB."""

import io

import cv2
import numpy as np
from PIL import Image, ImageCms

from papflow.io.arrays import Array, Pixels


def depth_of(values: Array, declared: int = 0) -> int:
    """How many of 16 bits are in use. Cameras store 10, 12 or 14, and seldom say which.

    A bright-field image has a bright background, so its brightest values tell. Hot pixels are too
    few to count, and what a scanner did not visit is pure black or white.
    """
    exposed = values[(values > 0) & (values < 0xFFFF)]
    bright = np.quantile(exposed, 0.98, method="lower") if exposed.size else 0xFFFF
    found = next(bits for bits in (8, 10, 12, 14, 16) if bright < 2**bits)
    return declared if declared < 16 and bright < 2**declared else found


def eight_bits(deep: Array, bits: int) -> Pixels:
    top, deep = 2**bits - 1, np.ascontiguousarray(deep)
    if deep.max() > top:  # a hot pixel takes the value of its neighbours
        deep = np.where(deep > top, cv2.medianBlur(deep, 3).reshape(deep.shape), deep)
    return np.asarray(cv2.convertScaleAbs(deep, alpha=255 / top), np.uint8).reshape(deep.shape)


def to_rgb(image: Image.Image) -> Pixels:
    if image.mode == "CMYK" and (profile := image.info.get("icc_profile")):
        srgb = ImageCms.createProfile("sRGB")
        image = (
            ImageCms.profileToProfile(image, io.BytesIO(profile), srgb, outputMode="RGB") or image
        )
    if image.has_transparency_data:  # what is transparent is empty glass
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return np.asarray(image if image.mode == "RGB" else image.convert("RGB"))


def upright(stored: Array, orientation: int) -> Array:
    """Turn and mirror as an EXIF orientation asks."""
    values = stored.swapaxes(0, 1) if orientation > 4 else stored
    values = values[:, ::-1] if orientation in (2, 3, 6, 7) else values
    return np.ascontiguousarray(values[::-1] if orientation in (3, 4, 7, 8) else values)


def orientation_of(tag: object) -> int:
    return next((value for value in range(2, 9) if value == tag), 1)
