"""A study's time and peak memory at a tenth of its size and in full, on perturbed images.

Usage: python benchmarks/scale.py DATA cells|fields COUNT [OPTIONS OF papflow run]...

DATA holds the folder sipakmed.
"""

import json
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


with tempfile.TemporaryDirectory() as name, ThreadPoolExecutor() as pool:
    images, done = Path(name, "images"), 0
    for count in (int(total) // 10, int(total)):
        list(pool.map(write, [images] * (count - done), range(done, count)))
        out, done, peak, start = Path(name, str(count)), count, 0, time.perf_counter()
        words = [Path(sys.executable).with_name("papflow"), "run", images, "--out", out, *options]
        words += ["--set", "data.group_pattern=(?P<patient>[^_]+)_"]
        with (log := Path(name, "log")).open("w") as printed:
            process = psutil.Popen(words, stdout=printed, stderr=subprocess.STDOUT)
        while process.poll() is None:
            peak = max(peak, memory(process))
            time.sleep(0.2)
        if process.returncode:
            sys.exit(log.read_text()[-2000:])
        took, steps = time.perf_counter() - start, Counter()
        for file in [*out.glob("steps/*/*/done.json"), *out.glob("cache/*/*/done.json")]:
            step = json.loads(file.read_text())
            steps[step["title"]] += step["seconds"]
        groups = json.loads(next(out.glob("cache/samples/*/study.json")).read_text())["facts"][
            "groups"
        ]
        print(f"{count} {unit}, {groups} groups: {took:.0f} s, {peak / 1e9:.1f} GB")
        print(
            *(f"  {seconds:6.1f} s {title}" for title, seconds in steps.most_common(10)),
            sep="\n",
            flush=True,
        )
