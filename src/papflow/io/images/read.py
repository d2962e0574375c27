"""The one reader. It goes by what a file holds, and understands it or refuses it with the cause."""

import contextlib
import os
import stat
import threading
from functools import lru_cache
from pathlib import Path

from papflow.io.arrays import Pixels
from papflow.io.images.formats import INDEX_SUFFIXES, why_unknown
from papflow.io.images.photo import open_photo
from papflow.io.images.scan import Scan, UnreadableError, decoding

_TIFF = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_PLAIN_TIFFS = ("aperio", "argos")  # OpenSlide's names for formats that tifffile can read too
_opening = threading.Lock()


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

    from papflow.io.images.slide import Slide
    from papflow.io.images.tiff import Tiff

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


def open_scan(path: Path) -> Scan:
    """The last few stay open, as the cells of one field are read one after another."""
    with _opening, decoding():
        return _open(path, path.stat().st_ctime_ns)


@lru_cache(4)
def _open(path: Path, changed: int) -> Scan:
    return open_image(path)


def files_of(path: Path) -> list[Path]:
    """An MRXS slide keeps its pixels in a folder of the same name."""
    return [path, *sorted(path.with_suffix("").glob("*") if path.suffix.lower() == ".mrxs" else [])]


def stamp(path: Path) -> list[object]:
    """Changes whenever the scan does. A copy can keep the modification time, but not the ctime."""
    stats = ((str(file), file.stat()) for file in files_of(path))
    return [[name, s.st_ino, s.st_size, s.st_ctime_ns, s.st_mtime_ns] for name, s in stats]
