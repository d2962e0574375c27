"""Scanners' own formats, through OpenSlide."""

import contextlib
import re
from collections.abc import Mapping
from pathlib import Path

import openslide
import tifffile

from papflow.io.arrays import Pixels
from papflow.io.images.formats import CONVERT
from papflow.io.images.pixels import to_rgb
from papflow.io.images.scan import Scan, UnreadableError, believable

_PLANE_COUNTS = re.compile(
    r"dicom\.(.*\.)?(TotalPixelMatrixFocalPlanes|NumberOfFocalPlanes)|hamamatsu\.NoLayers|"
    r"zeiss\.Information\.Image\.SizeZ|ventana\.Z-layers"
)
_VMS_PARTS = re.compile(r"hamamatsu\.(ImageFile|MapFile|OptimisationFile|MacroImage)")


class Slide(Scan):
    """Coordinates start at the corner of the scanned area, as QuPath's do."""

    is_slide = True

    def __init__(self, path: Path) -> None:
        try:
            self.slide = openslide.OpenSlide(path)
        except openslide.OpenSlideError as error:
            raise _failure(error) from error
        self.path, self.properties = path, dict(self.slide.properties)
        whole = zip(("x", "y", "width", "height"), (0, 0, *self.slide.dimensions), strict=True)
        self.x, self.y, self.width, self.height = (
            int(self.properties.get(f"openslide.bounds-{name}", default)) for name, default in whole
        )
        self.series = self.properties.get("dicom.SeriesInstanceUID", "")
        named = (value for name, value in self.properties.items() if _VMS_PARTS.match(name))
        self.parts = frozenset(path.parent / name for name in named)
        across = float(self.properties.get("openslide.mpp-x", 0))
        self.mpp = believable(across, float(self.properties.get("openslide.mpp-y", across)))
        if (planes := max(_stated_planes(self.properties), _tiff_planes(path))) > 1:
            self.unread = (
                f"only 1 of its {planes} focal planes can be read in this format, so cells in the "
                f"others are missed; {CONVERT}"
            )

    def read(self, x: int, y: int, width: int, height: int, zoom: float) -> Pixels:
        def cut(slide: openslide.OpenSlide) -> Pixels:
            # Levels are rounded to whole pixels, so one meant as 4 times smaller may be 4.0003.
            level = slide.get_best_level_for_downsample(1.01 / zoom)
            step = slide.level_downsamples[level]
            size = max(1, round(width / step)), max(1, round(height / step))
            return to_rgb(slide.read_region((self.x + x, self.y + y), level, size))

        with contextlib.suppress(openslide.OpenSlideError):
            return cut(self.slide)
        try:  # a handle that has met damage fails everywhere, and this box may be whole
            pixels = cut(fresh := openslide.OpenSlide(self.path))
        except openslide.OpenSlideError as error:
            raise _failure(error) from error
        self.slide = fresh
        return pixels


def _failure(error: Exception) -> UnreadableError:
    if re.search('FocalPlanes|dimension "Z"', str(error)):
        return UnreadableError(f"its focus axis cannot be read in this format; {CONVERT}")
    if re.search("support|recognize|unexpected|JPEG XR|!=", str(error), re.I):
        return UnreadableError(f"OpenSlide does not read this kind of file ({error}); {CONVERT}")
    return UnreadableError(
        f"OpenSlide cannot read it ({error}); if a fresh copy fails too, {CONVERT}"
    )


def _stated_planes(properties: Mapping[str, str]) -> int:
    counts = [value for name, value in properties.items() if _PLANE_COUNTS.fullmatch(name)]
    for name, value in properties.items():
        if value == "Microscope focus level":  # MRXS, whose first level may be the planes joined
            joined = properties.get(name.replace("NAME", "VAL_0")) == "ExtFocusLevel"
            counts += [] if joined else [properties.get(name.replace("NAME", "COUNT"), "")]
    return max((int(count) for count in counts if count.strip().isdecimal()), default=1)


def _tiff_planes(path: Path) -> int:
    """OpenSlide does not count the planes of NDPI, SCN and other TIFFs."""
    with contextlib.suppress(Exception), tifffile.TiffFile(path) as file:
        sizes = [page.size for page in file.pages]
        return max(sizes.count(max(sizes)), *(one.sizes.get("depth", 1) for one in file.series))
    return 1
