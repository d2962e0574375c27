"""Decode every image once, to know that it can be read and what it looks like."""

import base64
import json
import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from papflow.data import checked, duplicates
from papflow.data.listing import Entry
from papflow.imaging import measure
from papflow.imaging.windows import around, glimpse
from papflow.io.arrays import Pixels
from papflow.io.files import atomic, digest_of, file_digest, read_json
from papflow.io.images.masks import read_mask, require_right_way_out
from papflow.io.images.read import open_image, open_scan, stamp
from papflow.io.images.scan import UnreadableError


@dataclass
class Inspection:
    content: str  # a digest of the file
    digest: str  # of that, and of any square within it
    mask_digest: str
    has_mask: bool  # one that shows both cytoplasm and nucleus
    bits: int
    mpp: float | None
    height: int
    width: int
    pixels: int  # of the whole file
    contrast: float
    sharpness: float
    dark_centre: bool
    thumbnail: str


@dataclass
class Memory:
    """Keeps inspections for as long as the files and the code stay as they were."""

    file: Path
    code: object  # and the libraries


def inspect(entries: list[Entry], threads: int, memory: Memory | None) -> list[Inspection | str]:
    """An inspection of each entry, or its problem."""
    saved = read_json(memory.file) if memory and memory.file.exists() else {}
    code = digest_of(memory and memory.code)
    keys = [digest_of([code, _window(one), _stamp(one.file), _stamp(one.mask)]) for one in entries]
    found: dict[str, Inspection | str] = {k: Inspection(**saved[k]) for k in keys if k in saved}
    new = {key: entry for key, entry in zip(keys, entries, strict=True) if key not in found}
    with ThreadPoolExecutor(threads) as pool:
        found |= zip(new, pool.map(_look, new.values()), strict=True)
    good = {key: vars(one) for key, one in found.items() if isinstance(one, Inspection)}
    if memory and good.keys() != saved.keys():
        with atomic(memory.file) as scratch:
            scratch.write_text(json.dumps(good))
    return [found[key] for key in keys]


def _stamp(file: Path | None) -> object:
    return stamp(file) if file and os.path.isfile(file) else str(file)


def _window(entry: Entry) -> list[float]:
    plane = [entry.plane] if entry.plane >= 0 else []
    return [*entry.point, entry.zoom, entry.crop, *plane] if entry.point else [-1] * entry.is_slide


def _look(entry: Entry) -> Inspection | str:
    where, regions = entry.path, [0, 0, 0]
    try:
        if entry.point:
            scan = open_scan(entry.file)
            image = around(scan.in_plane(entry.plane), entry.zoom, *entry.point, entry.crop)
        elif entry.is_slide:
            image = glimpse(scan := open_scan(entry.file))
        else:
            image = (scan := open_image(entry.file)).whole()
        if entry.mask:
            where = f"{entry.mask.name}, the mask of {entry.path}"
            require_right_way_out(mask := read_mask(entry.mask, entry.file), image)
            regions = np.bincount(mask.ravel(), None, 3).tolist()
    except UnreadableError as error:
        return f"{where}: {error}"
    contrast, sharpness = measure.quality(image)
    content, thumbnail = checked.content(entry.file), duplicates.thumbnail(image)
    return Inspection(
        content=content,
        digest=digest_of([content, _window(entry)]) if _window(entry) else content,
        mask_digest=file_digest(entry.mask) if entry.mask else "",
        has_mask=all(regions[1:]),
        bits=scan.bits,
        mpp=scan.mpp,
        height=image.shape[0],
        width=image.shape[1],
        pixels=scan.width * scan.height,
        # Rounded, so that another processor's last digits give the same keys.
        contrast=round(contrast, 1),
        sharpness=round(sharpness, 2),
        dark_centre=bool(thumbnail[13:19, 13:19].mean() < np.median(thumbnail) - 2),
        thumbnail=base64.b64encode(thumbnail.tobytes()).decode(),
    )


def thumbnails(encoded: list[str]) -> Pixels:
    raw = b"".join(base64.b64decode(text) for text in encoded)
    return np.frombuffer(raw, np.uint8).reshape(-1, duplicates.SIDE, duplicates.SIDE)
