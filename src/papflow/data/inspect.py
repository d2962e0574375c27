"""Decode every image once, to know that it can be read and what it looks like."""

import base64
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import PIL

from papflow.arrays import Pixels
from papflow.data import checked, duplicates
from papflow.data.listing import Entry
from papflow.files import digest_of, file_digest, read_json, write_json
from papflow.imaging import measure, read, resize, scan

Facts = dict[str, Any]


def inspect(entries: list[Entry], threads: int, memory: Path | None) -> list[Facts]:
    """Facts about each entry, or {"problem": ...}. `memory` is a file that keeps them."""
    modules = [checked, duplicates, measure, read, resize, scan]
    code = [file_digest(Path(str(name))) for name in [__file__, *(m.__file__ for m in modules)]]
    version = digest_of([code, PIL.__version__, cv2.__version__])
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
    return scan.stamp(file) if file and file.exists() else None


def _window(entry: Entry) -> list[float]:
    return [*entry.point, entry.zoom, entry.crop] if entry.point else []


def _read(entry: Entry) -> tuple[Pixels, int]:
    if not entry.point:
        return read.read_with_depth(entry.file)
    field, (x, y) = scan.open_scan(entry.file), entry.point
    if not (0 <= x <= field.width and 0 <= y <= field.height):
        raise read.UnreadableError(
            f"the point {x:g}, {y:g} is outside its {field.width}×{field.height} pixels; give x "
            "and y in this image's pixels or, if it is one cell already, rename those columns"
        )
    return scan.around(field, entry.zoom, x, y, entry.crop), field.bits


def _look(entry: Entry) -> Facts:
    where, regions = entry.path, [0, 0, 0]
    try:
        image, bits = _read(entry)
        if entry.mask:
            where = f"{entry.mask.name}, the mask of {entry.path}"
            regions = np.bincount(read.read_mask(entry.mask, entry.file).ravel(), None, 3).tolist()
    except read.UnreadableError as error:
        return {"problem": f"{where}: {error}"}
    contrast, sharpness = measure.quality(image)
    content = checked.content(entry.file)
    return {
        "content": content,
        "digest": digest_of([content, _window(entry)]) if entry.point else content,
        "mask_digest": file_digest(entry.mask) if entry.mask else "",
        "outlined": all(regions[1:]),  # has a mask that shows both cytoplasm and nucleus
        "bits": bits,
        "height": image.shape[0],
        "width": image.shape[1],
        # Rounded, so that another processor's last digits give the same keys.
        "contrast": round(contrast, 1),
        "sharpness": round(sharpness, 2),
        "thumbnail": base64.b64encode(duplicates.thumbnail(image).tobytes()).decode(),
    }


def thumbnails(encoded: list[str]) -> Pixels:
    raw = b"".join(base64.b64decode(text) for text in encoded)
    return np.frombuffer(raw, np.uint8).reshape(-1, duplicates.SIDE, duplicates.SIDE)
