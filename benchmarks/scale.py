"""A study's time and peak memory at first, and after 1% more images are added.

Usage: python benchmarks/scale.py DATA cells|fields real|COUNT [OPTIONS OF papflow run]...

DATA holds the folder sipakmed. With a count, the images are so many perturbed copies of its own.
"""

import json
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np
import psutil

data, unit, total, *options = sys.argv[1:]
FILES = sorted(
    Path(data).glob("sipakmed/*/CROPPED/*.jpg" if unit == "cells" else "sipakmed/*/*.jpg")
)


def write(folder, number):
    """Turned, zoomed and recoloured. All that comes of one field is one patient's."""
    rng = np.random.default_rng(number)
    file = FILES[rng.integers(len(FILES))]
    image = cv2.imread(file)
    size = np.array(image.shape[1::-1])
    motion = cv2.getRotationMatrix2D(size * rng.uniform(0.4, 0.6, 2), rng.uniform(0, 360), 1.2)
    image = cv2.warpAffine(
        image, motion, size, flags=cv2.INTER_NEAREST, borderMode=cv2.BORDER_REFLECT
    )
    label = next(part for part in file.parts if part.startswith("im_"))[3:]
    path = folder / label / f"P{label}{file.stem[:3]}_{number}.jpg"
    path.parent.mkdir(parents=True, exist_ok=True)
    cv2.imwrite(path, cv2.transform(image, np.diag(rng.uniform(0.9, 1.1, 3))))


def memory(process):
    """Of all the run's processes together, less the files that they map."""
    total = 0
    for one in [process, *process.children(recursive=True)]:
        try:
            total += one.memory_info().rss - one.memory_info().shared
        except psutil.Error:
            continue
    return total


def study(title, images, out):
    """Returns its seconds."""
    peak, start, before = 0, time.perf_counter(), set(out.glob("*/*/*/done.json"))
    words = [Path(sys.executable).with_name("papflow"), "run", images, "--out", out, *options]
    with (log := out.with_suffix(".log")).open("w") as printed:
        process = psutil.Popen(words, stdout=printed, stderr=subprocess.STDOUT)
    while process.poll() is None:
        peak = max(peak, memory(process))
        time.sleep(0.2)
    if process.returncode:
        sys.exit(log.read_text()[-2000:])
    took, steps = time.perf_counter() - start, Counter()
    for file in set(out.glob("*/*/*/done.json")) - before | set(out.glob("cache/samples/*/done*")):
        step = json.loads(file.read_text())
        steps[step["title"]] += step["seconds"]
    print(f"{title}: {took:.1f} s, {peak / 1e9:.1f} GB")
    print(*(f"  {s:6.1f} s {name}" for name, s in steps.most_common(10)), sep="\n", flush=True)
    return took


def copy(folder, number):
    """The real images, in a fixed shuffle."""
    file = FILES[np.random.default_rng(0).permutation(len(FILES))[number]]
    (target := folder / file.relative_to(data)).parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(file, target)


if total != "real":
    options += ["--set", "data.group_pattern=(?P<patient>[^_]+)_"]
count, make = (len(FILES), copy) if total == "real" else (int(total), write)
with tempfile.TemporaryDirectory() as name, ThreadPoolExecutor() as pool:
    images, out = Path(name, "images"), Path(name, "out")
    earlier = round(count / 1.01) if total == "real" else count
    list(pool.map(make, [images] * earlier, range(earlier)))
    first = study(f"{earlier} {unit}", images, out)
    more = range(earlier, round(earlier * 1.01))
    list(pool.map(make, [images] * len(more), more))
    print(f"That is {study(f'{len(more)} more', images, out) / first:.0%} of the first run.")
