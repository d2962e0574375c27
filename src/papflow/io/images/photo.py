"""JPEG, PNG and BMP files, through Pillow."""

import threading
import warnings
from pathlib import Path

import cv2
import numpy as np
from PIL import ExifTags, Image, UnidentifiedImageError

from papflow.io.arrays import Pixels
from papflow.io.images.pixels import depth_of, eight_bits, orientation_of, to_rgb, upright
from papflow.io.images.scan import (
    MAX_PIXELS,
    TOO_LARGE,
    Scan,
    UnreadableError,
    believable,
    decoding,
)

FORMATS = ["JPEG", "PNG", "BMP"]
warnings.simplefilter("ignore", Image.DecompressionBombWarning)  # our own limit is lower


def open_photo(path: Path) -> Photo | None:
    """None if it is of another format."""
    try:
        with Image.open(path, formats=FORMATS) as image:
            return Photo(path, image)
    except UnidentifiedImageError:
        return None
    except Image.DecompressionBombError as error:
        raise UnreadableError(TOO_LARGE) from error


class Photo(Scan):
    def __init__(self, path: Path, header: Image.Image) -> None:
        if header.width * header.height > MAX_PIXELS:
            raise UnreadableError(TOO_LARGE)
        if header.format == "PNG" and getattr(header, "is_animated", False):
            raise UnreadableError("it is an animation; export one image a file")
        self.path, self._lock = path, threading.Lock()
        self._decoded: tuple[Pixels, int] | None = None
        # A PNG's own method would decode it.
        self.orientation = orientation_of(
            Image.Image.getexif(header).get(ExifTags.Base.Orientation)
        )
        self.width, self.height = header.size[::-1] if self.orientation > 4 else header.size
        dots = header.info.get("dpi", (0, 0))
        self.mpp = believable(*(25400 / float(dpi) if dpi else 0 for dpi in dots))

    def read(self, x: int, y: int, width: int, height: int, zoom: float) -> Pixels:
        return self._decode()[0][y : y + height, x : x + width]

    @property
    def bits(self) -> int:
        return self._decode()[1]

    def _decode(self) -> tuple[Pixels, int]:
        with self._lock, decoding():
            if self._decoded is None:
                with Image.open(self.path, formats=FORMATS) as image:
                    deep = image.format == "PNG" and ";16" in str(image.tile[0].args)
                    shallow, bits = _deep_png(self.path) if deep else (image, 0)
                    self._decoded = upright(to_rgb(shallow), self.orientation), bits
            return self._decoded


def _deep_png(path: Path) -> tuple[Image.Image, int]:
    """Pillow keeps only the high byte of 16-bit colour, which blackens 12-bit camera data."""
    deep = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_UNCHANGED)
    if deep is None:
        raise ValueError("its 16-bit data cannot be decoded")
    colour = deep[..., 2::-1] if deep.ndim == 3 else deep
    image = Image.fromarray(eight_bits(colour, bits := depth_of(colour)))
    if deep.ndim == 3 and deep.shape[2] == 4:
        image.putalpha(Image.fromarray((deep[..., 3] // 256).astype(np.uint8)))
    return image, bits
