"""The one reader. It goes by what a file holds, and understands it or refuses it with the cause."""

import contextlib
import os
import stat
from pathlib import Path

from papflow.arrays import Pixels
from papflow.imaging.base import Scan, UnreadableError, decoding
from papflow.imaging.formats import INDEX_SUFFIXES, why_unknown
from papflow.imaging.photo import open_photo

_TIFF = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_PLAIN_TIFFS = ("aperio", "argos")  # OpenSlide's names for formats that tifffile can read too


def read_image(path: Path) -> Pixels:
    return open_image(path).whole()


def open_image(path: Path) -> Scan:
    """Read the header alone."""
    suffix = path.suffix.lower()
    with decoding():
        if not stat.S_ISREG(path.stat().st_mode):
            os.listdir(path)  # noqa: PTH208  # a folder comes here if it could not be listed
            raise UnreadableError("it is a folder; name the files in it")
        photo = None if suffix in INDEX_SUFFIXES else open_photo(path)
        if scan := photo or _open_other(path):
            return scan
    raise UnreadableError(why_unknown(suffix))


def _open_other(path: Path) -> Scan | None:
    import openslide  # these are slow to import, and most studies need none

    from papflow.imaging.slide import Slide
    from papflow.imaging.tiff import Tiff

    vendor = openslide.OpenSlide.detect_format(path)
    if vendor in _PLAIN_TIFFS:  # of which OpenSlide sees one plane, and only the high byte
        with contextlib.suppress(UnreadableError), decoding():
            if (tiff := Tiff(path)).planes > 1 or tiff.bits:
                return tiff
    if vendor not in (None, "generic-tiff"):
        return Slide(path)
    with path.open("rb") as file:
        is_tiff = file.read(4) in _TIFF and path.suffix.lower() not in INDEX_SUFFIXES
    return Tiff(path) if is_tiff else None
