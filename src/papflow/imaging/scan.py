"""Fields and whole slides alike, read a window at a time and at any scale."""

import threading
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np

from papflow.arrays import Pixels
from papflow.imaging.base import Scan, decoding
from papflow.imaging.read import open_image
from papflow.imaging.resize import scale_to

_opening = threading.Lock()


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


def window(scan: Scan, zoom: float, x: int, y: int, width: int, height: int) -> Pixels:
    """A box of the scan as it would be if enlarged by `zoom`. Past its edges it is mirrored."""
    cuts, pads, sizes = [], [], []
    for start, length, whole in [(x, width, scan.width), (y, height, scan.height)]:
        side = max(1, round(whole * zoom))
        low = min(max(start, 0), side - 1)
        high = max(min(start + length, side), low + 1)
        first = min(round(low / zoom), whole - 1)
        cuts.append((first, max(1, min(round(high / zoom), whole) - first)))
        before = max(low - start, 0)
        pads.append((before, length - before - (high - low)))
        sizes.append(high - low)
    (left, wide), (top, tall) = cuts
    pixels = scale_to(scan.read(left, top, wide, tall, zoom), *sizes)
    return np.asarray(cv2.copyMakeBorder(pixels, *pads[1], *pads[0], cv2.BORDER_REFLECT))


def around(scan: Scan, zoom: float, x: float, y: float, side: int) -> Pixels:
    """The square around a point, which is given in the scan's own pixels."""
    return window(scan, zoom, round(x * zoom) - side // 2, round(y * zoom) - side // 2, side, side)
