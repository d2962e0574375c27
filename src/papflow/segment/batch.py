"""`papflow segment`: outline and measure cropped cells, and write masks, overlays and a table."""

import json
from collections import Counter
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

from papflow.data.inputs import GivenScale
from papflow.io.batches import Input, add_batch, write_record
from papflow.io.images.read import open_image
from papflow.io.images.scan import UnreadableError
from papflow.io.outputs import staged
from papflow.io.tables import write_csv
from papflow.runtime.network import Device
from papflow.runtime.progress import Progress
from papflow.segment.doubt import doubt_image, doubt_mask
from papflow.segment.draw import geojson, overlay
from papflow.segment.measure import NAMES, measure
from papflow.segment.segmenters import Segmenter, spread

HEADER = ["path", "status", "reason", "mask", "unit", *NAMES, "mpp"]


def segment_files(
    files: dict[Path, Path], out: Path, name: str, segmenter: Segmenter, scale: GivenScale
) -> Counter[str]:
    """Add to what the folder holds, and count the statuses of all. `name` tells models apart."""
    batch = {file: Input.of(file, below) for file, below in files.items()}
    inputs = add_batch(out, name, list(batch.values()))
    wanted = {id(one) for one in inputs}
    batch = {file: one for file, one in batch.items() if id(one) in wanted}
    earlier = {
        name for one in inputs if one.result or one.earlier_result for name in _outputs(one.stem)
    }
    with staged(out, keep=earlier) as new:
        work, stems = partial(_one, new, segmenter, scale), [one.stem for one in batch.values()]
        threads = min(segmenter.device.threads, 1 + len(batch) // 8)
        rows = spread(Device(threads, segmenter.device.card), work, batch, stems)
        for one, row in zip(batch.values(), Progress(len(batch), print).over(rows), strict=True):
            one.finish(row, failed=row["status"] == "unreadable")
        write_csv(new / "cells.csv", HEADER, ([*map(one.result.get, HEADER)] for one in inputs))
        write_record(new, name, inputs)
    if len(units := {one.result.get("unit", "") for one in inputs} - {""}) > 1:
        print(f"Only some files have a scale, so sizes are in {'s and '.join(sorted(units))}s.")
    scale.tell([one.result.get("mpp") for one in batch.values()])
    return Counter(one.result["status"] for one in inputs)


def _outputs(stem: str) -> list[str]:
    return [f"masks/{stem}.png", f"overlays/{stem}.jpg", f"geojson/{stem}.geojson"]


def _one(
    out: Path, segmenter: Segmenter, scale: GivenScale, file: Path, stem: str
) -> dict[str, object]:
    try:
        scan = open_image(file)
        image, mpp = scan.whole(), scale.of(scan)
    except UnreadableError as error:
        return {"path": str(file), "status": "unreadable", "reason": str(error)}
    reason = doubt_image(image)
    mask = np.zeros(image.shape[:2], np.uint8) if reason else segmenter(image)
    reason = reason or doubt_mask(image, mask)
    # A flagged row has no figures, which would otherwise end up in someone's mean.
    values = {} if reason else measure(image, mask, mpp)
    paths = [out / name for name in _outputs(stem)]
    for path in paths:
        path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(mask).save(paths[0])
    Image.fromarray(overlay(image, mask)).save(paths[1], quality=90)
    paths[2].write_text(json.dumps(geojson(mask, values)))
    row = {"path": str(file), "status": "flagged" if reason else "ok", "reason": reason}
    unit = "micron" if mpp else "pixel"
    return {**row, "mask": _outputs(stem)[0], "unit": unit, **values, "mpp": mpp}
