"""What a TIFF's pages are: which is the image, and its levels, planes, channels and scale."""

import itertools
import math
import re
from dataclasses import dataclass
from xml.etree import ElementTree

import numpy as np
from tifffile import TiffFile, TiffFrame, TiffPage, TiffPageSeries

from papflow.io.images.formats import CONVERT
from papflow.io.images.scan import UnreadableError, believable

_ASSOCIATED = re.compile(
    r"(^|[\s\[])(label|macro|thumbnail|overview|preview|map)( image)?\]?$", re.I
)
_MICRONS = {"nm": 1e-3, "um": 1, "mm": 1e3, "cm": 1e4, "m": 1e6, "inch": 25400, "in": 25400}
_RESOLUTION_UNITS = {2: "inch", 3: "cm", 4: "mm", 5: "um"}


@dataclass(frozen=True)
class Plane:
    pages: tuple[TiffPage | TiffFrame, ...]  # one, or one each for red, green and blue
    depth: int  # within a page that is a volume


@dataclass(frozen=True, eq=False)
class Level:
    width: int
    height: int
    planes: list[Plane]

    @property
    def format(self) -> TiffPage:
        """The page whose tags hold for all."""
        return _keyframe(self.planes[0].pages[0])


@dataclass(frozen=True)
class Layout:
    levels: list[Level]  # from the largest down
    mpp: float | None
    declared_bits: int
    unexplained: bool  # it has several pages, and does not say that they are focal planes


def _keyframe(page: TiffPage | TiffFrame) -> TiffPage:
    assert page.keyframe is not None
    return page.keyframe


def _size(series: TiffPageSeries) -> tuple[int, int]:
    return series.keyframe.imagewidth, series.keyframe.imagelength


def layout_of(file: TiffFile) -> Layout:
    _require_whole(file)
    images = [one for one in file.series if not _ASSOCIATED.search(one.name or "")] or file.series
    main = max(images, key=lambda one: math.prod(_size(one)))
    described = _ome_pixels(file, main)
    # Programs that write page by page leave each focal plane as a series of its own.
    stack = [main] if file.is_ome else [one for one in images if _size(one) == _size(main)]
    by_size: dict[tuple[int, int], list[TiffPageSeries]] = {}
    for series in images:
        if series in stack or _is_level(series, main):
            for level in series.levels:
                by_size.setdefault(_size(level), []).append(level)
        elif _is_another_image(series, main):
            raise UnreadableError("it holds several images; export each to a file of its own")
    order = _channel_order(file, described)
    levels = [
        Level(*size, [plane for one in by_size[size] for plane in _planes(one, order)])
        for size in sorted(by_size, reverse=True)
    ]
    planes, page = levels[0].planes, main.keyframe
    unexplained = len(planes) > main.sizes.get("depth", 1)
    untold = unexplained or file.is_imagej  # which calls the three of an "RGB Stack" slices
    if untold and len(planes) == 3 and len(planes[0].pages) * page.samplesperpixel == 1:
        raise UnreadableError(
            "its three grey pages could be colours or focal planes; export it as RGB, or as "
            "OME-TIFF, which says which"
        )
    usable = [
        level
        for level in levels[1:]
        if level.format.is_tiled and level.format.dtype == page.dtype
        if len(level.planes) == len(planes)
    ]
    bits = int(described.get("SignificantBits", 16)) if described is not None else 16
    bits = min(bits, int(np.max(page.bitspersample)))
    return Layout([levels[0], *usable], _scale(file, page, described), bits, unexplained)


def _require_whole(file: TiffFile) -> None:
    """tifffile passes over pages that are cut off, which may leave a preview or a single plane."""
    if len(file.pages) and (last := file.pages.next_page_offset):
        file.filehandle.seek(last)
        if not any(file.filehandle.read(file.tiff.offsetsize)):
            return
    raise ValueError("its pages are cut short")


def _is_smaller_copy(series: TiffPageSeries, main: TiffPageSeries) -> bool:
    (width, height), (full_width, full_height) = _size(series), _size(main)
    return width < full_width and abs(height - full_height * width / full_width) <= 2 + height / 100


def _is_level(series: TiffPageSeries, main: TiffPageSeries) -> bool:
    """tifffile finds only levels in even steps. Scanners also write others."""
    page = series.keyframe
    return page.is_tiled and (page.is_reduced or page.is_subifd) and _is_smaller_copy(series, main)


def _is_another_image(series: TiffPageSeries, main: TiffPageSeries) -> bool:
    """Rather than a preview or a picture of the label, which many files do not name."""
    if series.keyframe.is_reduced or series.keyframe.is_mask:
        return False
    share = math.prod(_size(series)) / math.prod(_size(main))
    return share > 0.3 if _is_smaller_copy(series, main) else share > 0.1 or series.is_pyramidal


def _planes(series: TiffPageSeries, order: list[int] | None) -> list[Plane]:
    pages = [page for page in series.pages if page is not None]
    # The leading axes count pages, and the others lie within each.
    counts = [1, *itertools.accumulate(series.shape, lambda a, b: a * b)]
    if len(pages) not in counts or len(pages) * series.keyframe.size != series.size:
        raise UnreadableError(f"some of its pages are missing, or are in other files; {CONVERT}")
    outer = series.axes[: counts.index(len(pages))]
    if set(outer) - set("ZCSIQ"):
        raise UnreadableError(
            "it holds several times or positions; export each to a file of its own"
        )
    numbers = np.arange(len(pages)).reshape(series.shape[: len(outer)])
    channel = next((outer.index(axis) for axis in "CS" if axis in outer), None)
    if channel is None:
        numbers = numbers.reshape(-1, 1)
    elif numbers.shape[channel] == 3 and series.keyframe.samplesperpixel == 1 and order:
        numbers = np.moveaxis(numbers, channel, -1).reshape(-1, 3)[:, order]
    else:
        raise UnreadableError(
            f"its {numbers.shape[channel]} channels are not red, green and blue; export it as RGB"
        )
    depths = range(series.keyframe.imagedepth)
    return [Plane(tuple(pages[n] for n in row), z) for row in numbers.tolist() for z in depths]


def _ome_pixels(file: TiffFile, main: TiffPageSeries) -> ElementTree.Element | None:
    if main.kind != "ome":
        return None
    width, height = map(str, _size(main))
    every = ElementTree.fromstring(file.ome_metadata or "").findall("{*}Image/{*}Pixels")
    return next((p for p in every if (p.get("SizeX"), p.get("SizeY")) == (width, height)), None)


def _channel_order(file: TiffFile, described: ElementTree.Element | None) -> list[int] | None:
    """Where red, green and blue are among three channels; None if they are dyes."""
    channels = described.findall("{*}Channel") if described is not None else []
    names = [channel.get("Name", "").casefold() for channel in channels]
    if any(re.search(r"dapi|hoechst|fitc|tritc|gfp|alexa|\bcy\d", name) for name in names):
        return None
    words = [re.findall(r"\b(r|g|b)(?:ed|reen|lue)?\b", name.replace("_", " ")) for name in names]
    colours = {0xFF0000: "r", 0xFF00: "g", 0xFF: "b"}
    tables = np.reshape((file.imagej_metadata or {}).get("LUTs", []), (-1, 3, 256))
    for stated in [
        ["".join(found) for found in words],
        [colours.get(int(one.get("Color", -1)) >> 8 & 0xFFFFFF, "") for one in channels],
        ["rgb"[table[:, -1].argmax()] for table in tables],
    ]:
        if sorted(stated) == sorted("rgb"):
            return [stated.index(colour) for colour in "rgb"]
    return [0, 1, 2]


def _microns(unit: str) -> float:
    unit = re.sub(r"μ|\\u00b5|micro", "u", unit.casefold())
    unit = re.sub("met(er|re)s?$", "m", unit.replace("nano", "n").replace("milli", "m"))
    return _MICRONS.get("um" if unit in ("un", "uns") else unit, 0)


def _scale(file: TiffFile, page: TiffPage, described: ElementTree.Element | None) -> float | None:
    """From OME's or Aperio's description, or else from the resolution, in ImageJ's unit if any."""
    if described is not None and "PhysicalSizeX" in described.attrib:
        axes = ["X", "Y" if "PhysicalSizeY" in described.attrib else "X"]
        sizes = [float(described.attrib[f"PhysicalSize{axis}"]) for axis in axes]
        units = [_microns(described.get(f"PhysicalSize{axis}Unit", "um")) for axis in axes]
        if mpp := believable(sizes[0] * units[0], sizes[1] * units[1]):
            return mpp
    if page.is_svs and (match := re.search(r"\|MPP = (\d+[.,]?\d*)", page.description)):
        return believable(*[float(match[1].replace(",", "."))] * 2)
    unit = (file.imagej_metadata or {}).get("unit") or _RESOLUTION_UNITS.get(page.resolutionunit)
    return believable(*(_microns(str(unit)) / dots if dots else 0 for dots in page.resolution))
