"""Fields and whole slides alike, read a window at a time and at any scale."""

import contextlib
import threading
from functools import lru_cache
from pathlib import Path
from typing import Protocol

import cv2
import numpy as np

from papflow.arrays import Pixels
from papflow.imaging.read import MAX_PIXELS, SUFFIXES, UnreadableError, read_with_depth, to_rgb
from papflow.imaging.resize import scale_to

SLIDE_SUFFIXES = {".svs", ".ndpi", ".mrxs", ".scn", ".vms", ".vmu", ".bif", ".svslide", ".czi"}
SLIDE_SUFFIXES |= {".dcm", ".btf", ".tf2", ".tf8"}
SCAN_SUFFIXES = SUFFIXES | SLIDE_SUFFIXES
MPP_RANGE = (0.04, 4.0)  # outside it, a scale is a slip or a default such as 72 dots an inch
_opening = threading.Lock()


class Scan(Protocol):
    width: int
    height: int
    mpp: float | None
    bits: int

    def read(self, x: int, y: int, width: int, height: int, zoom: float) -> Pixels:
        """A box within the scan, with enough pixels to show it at this zoom."""


class Field:
    def __init__(self, path: Path) -> None:
        self.pixels, self.bits = read_with_depth(path)
        self.height, self.width = self.pixels.shape[:2]
        self.mpp = stated_mpp(path)

    def read(self, x: int, y: int, width: int, height: int, zoom: float) -> Pixels:
        return self.pixels[y : y + height, x : x + width]


class Slide:
    """Coordinates start at the corner of the scanned area, as QuPath's do."""

    def __init__(self, path: Path) -> None:
        import openslide

        try:
            self.slide = openslide.OpenSlide(path)
        except openslide.OpenSlideError as error:
            raise UnreadableError(f"OpenSlide cannot open it ({error}); copy it again") from error
        self.path, known = path, self.slide.properties
        whole = {"x": 0, "y": 0} | dict(
            zip(("width", "height"), self.slide.dimensions, strict=True)
        )
        self.x, self.y, self.width, self.height = (
            int(known.get(f"openslide.bounds-{name}", default)) for name, default in whole.items()
        )
        mpp = float(known.get("openslide.mpp-x", 0))
        self.mpp = mpp if MPP_RANGE[0] <= mpp <= MPP_RANGE[1] else None
        self.bits = 0

    def read(self, x: int, y: int, width: int, height: int, zoom: float) -> Pixels:
        import openslide

        def cut(slide: openslide.OpenSlide) -> Pixels:
            # Levels are rounded to whole pixels, so one meant as 4 times smaller may be 4.0003.
            level = slide.get_best_level_for_downsample(1.01 / zoom)
            step = slide.level_downsamples[level]
            size = max(1, round(width / step)), max(1, round(height / step))
            return np.asarray(to_rgb(slide.read_region((self.x + x, self.y + y), level, size)))

        with contextlib.suppress(openslide.OpenSlideError):
            return cut(self.slide)
        try:  # a handle that has met damage fails everywhere, and this box may be whole
            pixels = cut(fresh := openslide.OpenSlide(self.path))
        except openslide.OpenSlideError as error:
            raise UnreadableError(f"it is damaged ({error}); copy or scan it again") from error
        self.slide = fresh
        return pixels


def _as_slide(path: Path) -> Slide | None:
    if path.suffix.lower() in SLIDE_SUFFIXES | {".tif", ".tiff"}:
        with contextlib.suppress(UnreadableError):
            return Slide(path)
    return None


def stated_mpp(path: Path) -> float | None:
    return slide.mpp if (slide := _as_slide(path)) else None


def is_slide(path: Path) -> bool:
    """A TIFF is a slide if it has several levels, or is too large to read whole."""
    if path.suffix.lower() in SLIDE_SUFFIXES:
        return True
    one = _as_slide(path)
    return bool(one and (one.slide.level_count > 1 or one.width * one.height > MAX_PIXELS))


def open_scan(path: Path) -> Scan:
    """The last few stay open, as the cells of one field are read one after another."""
    if not path.is_file():
        raise UnreadableError("it does not exist; check the path")
    with _opening:
        return _open(path, path.stat().st_ctime_ns)


@lru_cache(4)
def _open(path: Path, changed: int) -> Scan:
    return Slide(path) if is_slide(path) else Field(path)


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
