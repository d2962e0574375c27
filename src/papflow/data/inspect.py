"""Decode every image once, to know that it can be read and what it looks like."""

import base64
import os
from concurrent.futures import ThreadPoolExecutor
from importlib import metadata
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from papflow.arrays import Pixels
from papflow.data import checked, duplicates
from papflow.data.listing import Entry
from papflow.files import digest_of, file_digest, read_json, write_json
from papflow.imaging import measure, scan
from papflow.imaging.base import UnreadableError
from papflow.imaging.masks import read_mask, require_right_way_out
from papflow.imaging.read import open_image

Facts = dict[str, Any]


def inspect(entries: list[Entry], threads: int, memory: Path | None) -> list[Facts]:
    """Facts about each entry, or {"problem": ...}. `memory` is a file that keeps them."""
    code = [Path(name) for name in (__file__, checked.__file__, duplicates.__file__)]
    code += sorted(Path(scan.__file__).parent.glob("*.py"))
    libraries = ["pillow", "tifffile", "imagecodecs", "openslide-bin"]
    version = digest_of(
        [*map(file_digest, code), *map(metadata.version, libraries), cv2.__version__]
    )
    known = read_json(memory) if memory and memory.exists() else {}
    stamps = [
        digest_of([version, _window(entry), _stamp(entry.file), _stamp(entry.mask)])
        for entry in entries
    ]
    with ThreadPoolExecutor(threads) as pool:
        facts = list(pool.map(lambda e, stamp: known.get(stamp) or _look(e), entries, stamps))
    good = {stamp: one for stamp, one in zip(stamps, facts, strict=True) if "problem" not in one}
    if memory and good.keys() != known.keys():
        write_json(memory, good)
    return facts


def _stamp(file: Path | None) -> object:
    return scan.stamp(file) if file and os.path.isfile(file) else None


def _window(entry: Entry) -> list[float]:
    plane = [entry.plane] if entry.plane >= 0 else []
    return [*entry.point, entry.zoom, entry.crop, *plane] if entry.point else []


def _look(entry: Entry) -> Facts:
    where, regions = entry.path, [0, 0, 0]
    try:
        if entry.point:
            field = scan.open_scan(entry.file)
            image = scan.around(field.in_plane(entry.plane), entry.zoom, *entry.point, entry.crop)
        else:
            image = (field := open_image(entry.file)).whole()
        if entry.mask:
            where = f"{entry.mask.name}, the mask of {entry.path}"
            require_right_way_out(mask := read_mask(entry.mask, entry.file), image)
            regions = np.bincount(mask.ravel(), None, 3).tolist()
    except UnreadableError as error:
        return {"problem": f"{where}: {error}"}
    contrast, sharpness = measure.quality(image)
    content, thumbnail = checked.content(entry.file), duplicates.thumbnail(image)
    return {
        "content": content,
        "digest": digest_of([content, _window(entry)]) if entry.point else content,
        "mask_digest": file_digest(entry.mask) if entry.mask else "",
        "outlined": all(regions[1:]),  # has a mask that shows both cytoplasm and nucleus
        "bits": field.bits,
        "mpp": field.mpp,
        "height": image.shape[0],
        "width": image.shape[1],
        # Rounded, so that another processor's last digits give the same keys.
        "contrast": round(contrast, 1),
        "sharpness": round(sharpness, 2),
        "dark_centre": bool(thumbnail[13:19, 13:19].mean() < np.median(thumbnail) - 2),
        "thumbnail": base64.b64encode(thumbnail.tobytes()).decode(),
    }


def thumbnails(encoded: list[str]) -> Pixels:
    raw = b"".join(base64.b64decode(text) for text in encoded)
    return np.frombuffer(raw, np.uint8).reshape(-1, duplicates.SIDE, duplicates.SIDE)
