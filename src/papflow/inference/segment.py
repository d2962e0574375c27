"""`papflow segment`: outline and measure cropped cells, and write masks, overlays and a table."""

import json
from collections import Counter
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path

import numpy as np
from PIL import Image

from papflow import hardware
from papflow.arrays import Pixels
from papflow.imaging.read import UnreadableError, read_image
from papflow.inference.folder import read_model
from papflow.outputs import distinct_stems, staged
from papflow.parallel import in_processes
from papflow.progress import Progress
from papflow.segment.doubt import doubt_image, doubt_mask
from papflow.segment.draw import geojson, overlay
from papflow.segment.measure import NAMES, measure
from papflow.segment.scheme import segment_cell
from papflow.tables import write_csv

HEADER = ["path", "status", "reason", "mask", "unit", *NAMES]
FOLDERS = {"masks": ".png", "overlays": ".jpg", "geojson": ".geojson"}


def segment_files(
    files: dict[Path, Path], out: Path, model: Path | None, mpp: float | None
) -> Counter[str]:
    network = model / read_model(model, "segmenter")["recipe"]["network"] if model else None
    workers = min(hardware.cores(), 1 + len(files) // 8)
    with staged(out) as new:
        stems = distinct_stems(list(files.values()))
        done = in_processes(partial(_one, new, network, mpp), files, stems, workers=workers)
        rows = list(Progress(len(files), print).over(done))
        write_csv(new / "cells.csv", HEADER, ([row.get(name) for name in HEADER] for row in rows))
    return Counter(str(row["status"]) for row in rows)


@cache
def _segmenter(network: Path | None) -> Callable[[Pixels], Pixels]:
    if network is None:
        return segment_cell
    from papflow.segment.learned import UNet  # the scheme needs no ONNX Runtime

    return UNet(network, threads=1)


def _one(
    out: Path, network: Path | None, mpp: float | None, file: Path, stem: str
) -> dict[str, object]:
    try:
        image = read_image(file)
    except UnreadableError as error:
        return {"path": str(file), "status": "unreadable", "reason": str(error)}
    reason = doubt_image(image)
    mask = np.zeros(image.shape[:2], np.uint8) if reason else _segmenter(network)(image)
    reason = reason or doubt_mask(image, mask)
    # A flagged row has no figures, which would otherwise end up in someone's mean.
    values = {} if reason else measure(image, mask, mpp)
    paths = {folder: out / folder / f"{stem}{suffix}" for folder, suffix in FOLDERS.items()}
    for path in paths.values():
        path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(mask).save(paths["masks"])
    Image.fromarray(overlay(image, mask)).save(paths["overlays"], quality=90)
    paths["geojson"].write_text(json.dumps(geojson(mask, values)))
    row = {"path": str(file), "status": "flagged" if reason else "ok", "reason": reason}
    return {**row, "mask": f"masks/{stem}.png", "unit": "micron" if mpp else "pixel", **values}
