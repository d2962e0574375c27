"""Decode every image once, to know that it can be read and what it looks like."""

import base64
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import PIL

from papflow.arrays import Pixels
from papflow.data import duplicates
from papflow.data.listing import Entry
from papflow.files import digest_of, file_digest, read_json, write_json
from papflow.imaging import measure, read, resize

Facts = dict[str, Any]


def inspect(entries: list[Entry], threads: int, memory: Path | None) -> list[Facts]:
    """Facts about each entry, or {"problem": ...}. `memory` is a file that keeps them."""
    modules = [duplicates, measure, read, resize]
    code = [file_digest(Path(str(name))) for name in [__file__, *(m.__file__ for m in modules)]]
    version = digest_of([code, PIL.__version__, cv2.__version__])
    known = read_json(memory) if memory and memory.exists() else {}
    # A copy can keep the old modification time, but nothing can keep the old ctime.
    stamps = [digest_of([version, _stamp(entry.file), _stamp(entry.mask)]) for entry in entries]
    with ThreadPoolExecutor(threads) as pool:
        facts = list(pool.map(lambda e, stamp: known.get(stamp) or _look(e), entries, stamps))
    good = {stamp: one for stamp, one in zip(stamps, facts, strict=True) if "problem" not in one}
    if memory and good.keys() != known.keys():
        write_json(memory, good)
    return facts


def _stamp(file: Path | None) -> object:
    if file is None or not file.exists():
        return None
    stat = file.stat()
    return [str(file), stat.st_ino, stat.st_size, stat.st_ctime_ns, stat.st_mtime_ns]


def _look(entry: Entry) -> Facts:
    where, regions = entry.path, [0, 0, 0]
    try:
        image, bits = read.read_with_depth(entry.file)
        if entry.mask:
            where = f"{entry.mask.name}, the mask of {entry.path}"
            regions = np.bincount(read.read_mask(entry.mask, entry.file).ravel(), None, 3).tolist()
    except read.UnreadableError as error:
        return {"problem": f"{where}: {error}"}
    contrast, sharpness = measure.quality(image)
    return {
        "digest": file_digest(entry.file),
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
