"""Screening's speed beside Keras crop by crop, and its memory as a slide grows.

Usage: python benchmarks/screening.py DATA STUDY

DATA holds the folder cric, and STUDY is the output of `papflow run` on it.
"""

import csv
import os
import subprocess
import sys
import tempfile
import time
import zlib
from pathlib import Path

import cv2
import numpy as np
import tifffile

from papflow.io.images.read import read_image

FIELDS = sorted(Path(sys.argv[1], "cric/images").iterdir())
SCREEN = [Path(sys.executable).with_name("papflow"), "screen", Path(sys.argv[2], "models/screener")]
TILE = 1024


def screen(out, *words):
    """Seconds, the peak memory in GB, and the cells."""
    start = time.perf_counter()
    process = subprocess.Popen([*SCREEN, *words, "--out", out], stdout=subprocess.DEVNULL)
    peak = os.wait4(process.pid, 0)[2].ru_maxrss / 1e6
    with (out / "cells.csv").open() as file:
        return time.perf_counter() - start, peak, list(csv.DictReader(file))


def usual(files, cells):
    """The detector's and the classifier's networks alone. Seconds a field."""
    import baseline
    import keras

    detector, classifier = keras.Model(*baseline.convnext(2)), baseline.features()
    seconds = {}
    for how in ("predict", "predict_on_batch"):
        for count in (1, len(files)):  # the first round warms up
            start = time.perf_counter()
            for file in files[:count]:
                image = read_image(file)
                detector.predict_on_batch(cv2.resize(image, (640, 480))[None])
                padded = np.pad(image, [(48, 48), (48, 48), (0, 0)])
                for cell in (cell for cell in cells if cell["path"] == str(file)):
                    crop = padded[None, int(cell["y"]) :, int(cell["x"]) :][:, :96, :96]
                    for view in (crop, crop.swapaxes(1, 2)):
                        getattr(classifier, how)(
                            view, **({"verbose": 0} if how == "predict" else {})
                        )
        seconds[how] = (time.perf_counter() - start) / len(files)
    return seconds


def write_slide(path, side, every):
    """Glass, with a field in one of every so many tiles. Returns the number of fields."""
    places = range(0, side * side, every)
    with tifffile.TiffWriter(path, bigtiff=True) as file:
        for step in (1, 4, 16):
            size = TILE // step
            glass = zlib.compress(bytes([235]) * size * size * 3, 1)
            tiles = (
                _tile(FIELDS[i // every % len(FIELDS)], size) if i in places else glass
                for i in range(side * side)
            )
            shape = {"shape": (side * size, side * size, 3), "dtype": "uint8", "tile": (size, size)}
            file.write(tiles, **shape, compression="zlib", subfiletype=int(step > 1))
    return len(places)


def _tile(file, size):
    image = np.pad(read_image(file), [(0, TILE), (0, 0), (0, 0)], "symmetric")[:TILE, :TILE]
    return zlib.compress(cv2.resize(image, (size, size), interpolation=cv2.INTER_AREA), 1)


with tempfile.TemporaryDirectory() as name:
    folder, files = Path(name), FIELDS[::6]
    seconds, peak, cells = screen(folder / "fields", *files)
    ours = seconds / len(files)
    print(
        f"{len(files)} fields, {len(cells)} cells: {ours:.2f} s a field, {peak:.2f} GB", flush=True
    )
    for side in (16, 32):
        count = write_slide(slide := folder / f"{side}.tif", side, every=19)
        scales = ["--mpp", "0.25", "--model-mpp", "0.25"]
        seconds, peak, found = screen(folder / slide.stem, slide, *scales)
        size = f"{(side * TILE) ** 2 / 1e9:.2f} gigapixels with {count} fields"
        print(f"{size}, {len(found)} cells: {seconds:.0f} s, {peak:.2f} GB", flush=True)
    # Last, as a child's peak memory counts its parent's. The sample is scaled by its cells.
    share = (
        sum(cell["path"] in map(str, files[:2]) for cell in cells) / 2 / (len(cells) / len(files))
    )
    for how, each in usual(files[:2], cells).items():
        print(
            f"Keras, {how} on each crop: {each / share:.2f} s a field, {each / share / ours:.1f}×"
        )
