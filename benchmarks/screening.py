"""Screening's speed and memory beside papflow 0.1.0, by the whole command.

Usage: python benchmarks/screening.py DATA OLD_PAPFLOW OLD_SCREENER [SCREENER ...]

DATA holds the folder cric. OLD_PAPFLOW is the command of an installed 0.1.0, and OLD_SCREENER comes
from its study of CRIC with data.mpp=0.25. The default for SCREENER is the starter.
"""

import csv
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np
import tifffile

data, old, old_screener, *screeners = sys.argv[1:]
NEW = Path(sys.executable).with_name("papflow")
FIELDS = sorted(Path(data, "cric/images").iterdir())
TILE = 256


def screen(program, model, words):
    """Seconds, the peak memory in GB, and the rows of cases.csv."""
    with tempfile.TemporaryDirectory() as out:
        start = time.perf_counter()
        command = [program, "screen", model, *words, "--out", f"{out}/out"]
        _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
        seconds = time.perf_counter() - start
        assert not status, command
        with Path(out, "out/cases.csv").open() as file:
            return seconds, usage.ru_maxrss / 1e6, list(csv.DictReader(file))


def write_slide(path, side):
    """CRIC's normal fields, side by side again and again with no glass between, as a scanner's."""
    with Path(data, "cric/classifications.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if "Negative" not in row["bethesda_system"]]
    normal = [f for f in FIELDS if f.name not in {row["image_filename"] for row in rows}]
    images = [cv2.resize(cv2.imread(file), (1280, 960))[..., ::-1] for file in normal[:25]]
    mosaic = np.vstack([np.hstack(images[k : k + 5]) for k in range(0, 25, 5)])
    options = {"resolution": (4e4, 4e4), "resolutionunit": "CENTIMETER", "tile": (TILE, TILE)}
    with tifffile.TiffWriter(path, bigtiff=True) as file:
        for step in (1, 4, 16):
            small = cv2.resize(mosaic, None, fx=1 / step, fy=1 / step, interpolation=cv2.INTER_AREA)
            wrapped, starts = (
                np.pad(small, [(0, TILE)] * 2 + [(0, 0)], "wrap"),
                range(0, side // step, TILE),
            )
            tiles = (
                wrapped[y % len(small) :, x % small.shape[1] :][:TILE, :TILE]
                for y in starts
                for x in starts
            )
            shape = {"shape": (side // step,) * 2 + (3,), "dtype": "uint8"}
            file.write(
                tiles,
                **shape,
                **options,
                compression="jpeg",
                compressionargs={"level": 85},
                subfiletype=int(step > 1),
            )
    return path


def compare(title, words, with_old=True):
    before = None
    programs = [(old, old_screener)] * with_old + [(NEW, one) for one in screeners or ["starter"]]
    for program, model in programs:
        seconds, peak, cases = screen(program, model, words)
        cells, flags = (sum(int(row[name]) for row in cases) for name in ("cells", "flagged"))
        ratio = f", {before / seconds:.1f}×" if before else ""
        before = before or (with_old and seconds)
        figures = f"{seconds:.1f} s, {peak:.2f} GB, {cells:,} cells, {flags:,} flags{ratio}"
        print(f"{title}, {model}: {figures}", flush=True)


if __name__ == "__main__":
    compare("60 fields", [*FIELDS[::2][:60], "--mpp", "0.25"])
    with tempfile.TemporaryDirectory() as folder:
        compare("1.07 gigapixels", [write_slide(Path(folder, "small.tif"), 2**15)])
        compare("5.14 gigapixels", [write_slide(Path(folder, "large.tif"), 280 * TILE)], False)
