"""TIFF fields and slides, through tifffile. Only the tiles that a box needs are decoded."""

import copy
import itertools
import logging
import math
import os
import re
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np
import simplejpeg
import tifffile
from PIL import ExifTags, Image
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC, TiffFrame, TiffPage

from papflow.io.arrays import Array, Pixels
from papflow.io.images.focus import PATCH, one_place, sharpest
from papflow.io.images.pixels import depth_of, eight_bits, orientation_of, to_rgb, upright
from papflow.io.images.scan import MAX_PIXELS, TOO_LARGE, Scan, UnreadableError, decoding
from papflow.io.images.tiff_layout import Level, Plane, layout_of

BLOCK = 512  # px; a slide is decoded, and kept, in squares of about this side
Box = tuple[int, int, int, int]  # left, top, right, bottom
logging.getLogger("tifffile").setLevel(logging.CRITICAL)  # our own errors say what matters


class Tiff(Scan):
    def __init__(self, path: Path) -> None:
        with tifffile.TiffFile(path, _multifile=False) as file:
            self.path, self.layout = path, layout_of(file)
            full = self.layout.levels[0]
            page = full.format
            self.colormap, self.profile = page.colormap, page.iccprofile
            for plane in (plane for level in self.layout.levels for plane in level.planes):
                for one in plane.pages:
                    _ = one.keyframe and one.keyframe.decode  # made while the file is open
            turn = orientation_of(page.tags.valueof(ExifTags.Base.Orientation))
        if page.dtype not in (bool, np.uint8, np.uint16):
            raise UnreadableError("it has 32-bit or signed pixels; export it with 8 or 16 bits")
        large = full.width * full.height > MAX_PIXELS
        if math.prod(_segment_shape(page)) > MAX_PIXELS or (large and not page.is_tiled):
            raise UnreadableError(TOO_LARGE)
        self.is_slide = page.is_tiled and (large or len(self.layout.levels) > 1)
        self.orientation = 1 if self.is_slide else turn
        self.width, self.height = (full.width, full.height)[:: -1 if self.orientation > 4 else 1]
        self.mpp, self.planes = self.layout.mpp, len(full.planes)
        self.only: int | None = None  # a plane
        self._block = lru_cache(160)(self._decode_block)
        # ImageJ calls the pages of any stack focal planes, so only a slide is taken at its word.
        doubted = self.layout.unexplained or (self.planes > 1 and not self.is_slide)
        if doubted and not self._shows_one_place():
            raise UnreadableError(
                f"its {self.planes} pages show different pictures; export each to a file of its own"
            )

    def read(self, x: int, y: int, width: int, height: int, zoom: float) -> Pixels:
        full, *smaller = self.layout.levels
        if not self.is_slide:
            return self._block(full, 0, 0, self.only)[0][y : y + height, x : x + width]
        # Levels are rounded to whole pixels, so one meant as 4 times smaller may be 4.0003.
        level = [full, *(one for one in smaller if 1.01 * one.width >= zoom * full.width)][-1]
        left, right = _span(x, width, level.width / full.width, level.width)
        top, bottom = _span(y, height, level.height / full.height, level.height)
        across, down = self._block_size(level)
        pixels = np.empty((bottom - top, right - left, 3), np.uint8)
        for row in range(top // down, (bottom - 1) // down + 1):
            for column in range(left // across, (right - 1) // across + 1):
                block = self._block(level, column, row, self.only)[0]
                _paste(block, column * across - left, row * down - top, pixels)
        return pixels

    def in_plane(self, plane: int) -> Scan:
        single = copy.copy(self)
        single.only = plane if plane >= 0 else None
        return single

    def plane_at(self, x: int, y: int) -> int:
        if self.planes == 1 or self.orientation > 1:
            return 0
        full = self.layout.levels[0]
        across, down = self._block_size(full)
        chosen = self._block(full, x // across, y // down, None)[1]
        return int(chosen[y % down // PATCH, x % across // PATCH])

    @cached_property
    def bits(self) -> int:
        """From all over the smallest level, so that every box of a slide is scaled alike."""
        level = self.layout.levels[-1]
        if level.format.dtype != np.uint16:
            return 0
        colours = 3 if level.format.samplesperpixel > 2 else 1
        parts = [self._stored(level.planes[0], box) for box in self._spread(level, 32)]
        values = [part[..., :colours] if level.format.extrasamples else part for part in parts]
        return depth_of(np.concatenate([v.ravel() for v in values]), self.layout.declared_bits)

    def _shows_one_place(self) -> bool:
        level = self.layout.levels[-1]
        boxes = self._spread(level, 5)
        votes = [one_place(self._rgb(plane, box) for plane in level.planes) for box in boxes]
        return 2 * sum(votes) > len(votes)

    def _block_size(self, level: Level) -> tuple[int, int]:
        if not self.is_slide:
            return level.width, level.height
        _, down, across = _segment_shape(level.format)
        return across * max(1, BLOCK // across), down * max(1, BLOCK // down)

    def _box(self, level: Level, column: int, row: int) -> Box:
        across, down = self._block_size(level)
        left, top = column * across, row * down
        return left, top, min(left + across, level.width), min(top + down, level.height)

    def _spread(self, level: Level, count: int) -> list[Box]:
        """A few blocks. Those of empty glass are left for last, as they are stored the smallest."""
        (across, down), (_, tall, wide) = self._block_size(level), _segment_shape(level.format)
        sizes, per_row = level.planes[0].pages[0].databytecounts, math.ceil(level.width / wide)
        places = itertools.product(range(0, level.width, across), range(0, level.height, down))
        ranked = sorted(places, key=lambda p: -sizes[p[1] // tall * per_row + p[0] // wide])
        chosen = ranked[: max(count, len(ranked) // 2)]
        return [
            self._box(level, x // across, y // down)
            for x, y in chosen[:: math.ceil(len(chosen) / count)]
        ]

    def _decode_block(
        self, level: Level, column: int, row: int, only: int | None
    ) -> tuple[Pixels, Pixels]:
        """Its pixels, and the plane that each patch of them is from."""
        planes = level.planes if only is None else level.planes[only : only + 1]
        pictures = (self._rgb(plane, self._box(level, column, row)) for plane in planes)
        picture, chosen = sharpest(pictures) if planes[1:] else (next(pictures), np.empty(0, "u1"))
        return upright(picture, self.orientation), chosen

    def _stored(self, plane: Plane, box: Box) -> Array:
        with decoding(), self.path.open("rb") as file:
            parts = [_page_box(file.fileno(), page, plane.depth, box) for page in plane.pages]
        return np.concatenate(parts, axis=2) if parts[1:] else parts[0]

    def _rgb(self, plane: Plane, box: Box) -> Pixels:
        values, page = self._stored(plane, box), plane.pages[0].keyframe
        assert page is not None
        indexed = page.photometric == PHOTOMETRIC.PALETTE and len(plane.pages) == 1
        if indexed and self.colormap is not None:
            colours = self.colormap.T >> (8 if self.colormap.max() > 255 else 0)
            return np.asarray(colours.astype(np.uint8)[values[..., 0]])
        mode = "RGB" if plane.pages[1:] else _mode(page)
        values = values[..., : Image.getmodebands(mode)]
        if values.dtype != np.uint8 or np.max(page.bitspersample) < 8:
            values = eight_bits(values.astype(np.uint16), self.bits or page.bitspersample)
        if page.photometric == PHOTOMETRIC.MINISWHITE:
            values = 255 - values
        if mode == "RGB":
            return np.ascontiguousarray(values)
        image = Image.frombytes(mode, values.shape[1::-1], values.tobytes())
        image.info["icc_profile"] = self.profile
        return to_rgb(image)


def _mode(page: TiffPage) -> str:
    """Pillow's name for what a page's samples are, once tifffile has decoded them."""
    kind, samples = page.photometric, page.samplesperpixel
    extra = EXTRASAMPLE(page.extrasamples[0] if page.extrasamples else 0)
    if kind == PHOTOMETRIC.YCBCR and samples == 3:
        lossless = {COMPRESSION.NONE, COMPRESSION.LZW, COMPRESSION.ADOBE_DEFLATE}
        return "YCbCr" if page.compression in lossless else "RGB"
    if kind == PHOTOMETRIC.RGB and samples >= 3:
        return {EXTRASAMPLE.ASSOCALPHA: "RGBa", EXTRASAMPLE.UNASSALPHA: "RGBA"}.get(extra, "RGB")
    if kind == PHOTOMETRIC.SEPARATED and samples >= 4:
        return "CMYK"
    grey = kind in (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE)
    if grey and (samples in (1, 3) or (samples == 2 and extra)):
        return ["L", "LA", "RGB"][samples - 1]
    raise UnreadableError("its channels are not grey, RGB or CMYK; export it as RGB")


def _segment_shape(page: TiffPage) -> tuple[int, int, int]:
    """The depth, height and width of a tile or a strip."""
    if page.is_tiled:
        return page.tiledepth, page.tilelength, page.tilewidth
    return 1, min(page.rowsperstrip, page.imagelength) or page.imagelength, page.imagewidth


def _page_box(file: int, page: TiffPage | TiffFrame, depth: int, box: Box) -> Array:
    """A box of one page as it is stored, with its samples last."""
    key = page.keyframe
    assert key is not None and key.dtype is not None
    left, top, right, bottom = box
    separate, *volume, together = key.shaped
    deep, tall, wide = shape = _segment_shape(key)
    grid = separate, *(math.ceil(side / step) for side, step in zip(volume, shape, strict=True))
    blank = np.iinfo(key.dtype).max if key.dtype != bool else True  # a tile left out is glass
    values = np.full((bottom - top, right - left, separate * together), blank, key.dtype)
    rows, columns = range(top // tall, -(-bottom // tall)), range(left // wide, -(-right // wide))
    for sample, row, column in itertools.product(range(separate), rows, columns):
        index = ((sample * grid[1] + depth // deep) * grid[2] + row) * grid[3] + column
        if size := page.databytecounts[index]:
            if len(data := os.pread(file, size, page.dataoffsets[index])) < size:
                raise ValueError("it is cut short")
            if key.compression == COMPRESSION.JPEG and key.bitspersample == 8:
                _check_jpeg(page.jpegtables[:-2] + data[2:] if page.jpegtables else data)
            segment = key.decode(data, index, jpegtables=page.jpegtables)[0]
            assert segment is not None
            samples = values[..., sample * together : (sample + 1) * together]
            _paste(segment[depth % deep], column * wide - left, row * tall - top, samples)
    return values


def _check_jpeg(data: bytes) -> None:
    """tifffile's decoder fills a corrupt tile with grey and says nothing. This one tells."""
    try:
        simplejpeg.decode_jpeg(data, "GRAY", min_height=1, min_width=1, min_factor=8)
    except ValueError as error:
        if re.search("corrupt|premature", str(error), re.I):  # and not just a kind that it lacks
            raise


def _paste(part: Array, x: int, y: int, target: Array) -> None:
    """Put the part's corner at x and y, and cut off what lies outside."""
    part = part[max(-y, 0) : len(target) - y, max(-x, 0) : target.shape[1] - x]
    target[max(y, 0) :, max(x, 0) :][: len(part), : part.shape[1]] = part


def _span(start: int, length: int, factor: float, whole: int) -> tuple[int, int]:
    first = min(round(start * factor), whole - 1)
    return first, min(first + max(1, round(length * factor)), whole)
