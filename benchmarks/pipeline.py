"""papflow and the baseline in turn, with the ratio of their times.

Usage: python benchmarks/pipeline.py DATA [PART]...

DATA holds the folder sipakmed. The parts are resize, batches, training, study and predict; the
last uses the study before it.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import baseline
import cv2
import keras
import numpy as np
from PIL import Image
from stored import store_of

from papflow.imaging.augment import augmented, pipelines
from papflow.imaging.resize import resize
from papflow.imaging.transform import paper_transform
from papflow.io.images.read import read_image
from papflow.networks.batches import TrainingData, training_batches

DATA = Path(sys.argv[1], "sipakmed")
FIELDS, CELLS = sorted(DATA.glob("*/*.jpg")), sorted(DATA.glob("*/CROPPED/*.jpg"))
PAPFLOW = Path(sys.executable).with_name("papflow")
WORK = Path(tempfile.mkdtemp())
STUDY = [PAPFLOW, "run", DATA, "--set", "data.unit=cells", "--out", WORK / "study"]
BATCH = 32


def timed(work):
    start = time.perf_counter()
    work() if callable(work) else subprocess.run(work, check=True, capture_output=True)
    return time.perf_counter() - start


def show(title, usual, ours):
    ratio = f"{usual:8.2f} s {ours:7.2f} s {usual / ours:5.1f}×" if usual else f"{ours:18.2f} s"
    print(f"{title:58}{ratio}", flush=True)


def resizing():
    files, sizes = FIELDS[::5], (224, 512, 1024)
    usual = timed(lambda: [i.resize((s, s)) for i in map(Image.open, files) for s in sizes])
    ours = timed(lambda: [resize(i, s) for i in map(read_image, files) for s in sizes])
    show(f"decode {len(files)} fields and resize to three sizes, one core", usual, ours)
    arrays = [read_image(file) for file in files]
    images = [Image.fromarray(array) for array in arrays]
    usual = timed(lambda: [i.resize((s, s)) for i in images for s in sizes])
    show("the resizing alone", usual, timed(lambda: [resize(a, s) for a in arrays for s in sizes]))


def batches():
    for size, count in [(224, 40), (1024, 5)]:
        images, rows = baseline.load(FIELDS[:8], size), np.arange(8)
        usual = baseline.flow(images, rows, 8)
        stored, items = store_of(WORK / str(size), images), rows.repeat(count + 1)
        task = TrainingData(stored, rows, items, rows, size, None, paper_transform)
        ours = training_batches(task, 8, count + 1, [0], 1)
        seconds = [timed(lambda: [next(usual) is None for _ in range(count)])]  # noqa: B023
        seconds += [timed(lambda: [batch is None for batch in ours]) * count / (count + 1)]  # noqa: B023
        show(f"{count} batches of 8 at {size} px, one core", *seconds)


def usual_step(name, steps=3):
    """Seconds for one training step, after one to warm up."""
    images = baseline.load(CELLS[:3], 224)
    copies = [augmented(i, "0", n + 1, [*pipelines()], 0) for i in images for n in range(10)]
    images = np.concatenate([images, copies])
    flow, model = baseline.flow(images[:BATCH], np.arange(BATCH) % 5, BATCH), baseline.network(name)
    model.train_on_batch(*next(flow))
    return timed(lambda: [model.train_on_batch(*next(flow)) for _ in range(steps)]) / steps


def training():
    """Ours runs in a process of its own, as it sets up the device before Keras starts."""
    for name in ("ResNet50", "VGG16"):
        words = [sys.executable, Path(__file__).with_name("epoch.py"), name, baseline.FROZEN[name]]
        ours = float(subprocess.run(words, check=True, capture_output=True).stdout.split()[-1])
        show(f"a training step of {name}, {BATCH} images at 224 px", usual_step(name), ours)


def study():
    steps = 11 * 0.6 * len(CELLS) / BATCH
    epoch = steps * sum(usual_step(name, 2) for name in ("ResNet50", "VGG16"))
    show("one baseline epoch (from a sample), and the whole study", epoch, timed(STUDY))
    show("a run with nothing to do", 0, timed(STUDY))


def predict():
    ours = [PAPFLOW, "predict", WORK / "study/models/recommended", "--out", WORK / "p.csv"]
    usual = [sys.executable, Path(baseline.__file__)]
    seconds = timed([*ours, *CELLS[:1000]])
    show(
        "predict 1,000 cells, the same network", timed([*usual, "convnext", *CELLS[:1000]]), seconds
    )
    few, more = (timed([*usual, "pair", *CELLS[:count]]) for count in (32, 128))
    show("the ResNet-152 and VGG-16 pair (from a sample)", few + (more - few) * 968 / 96, seconds)
    show("predict one cell", timed([*usual, "convnext", CELLS[0]]), timed([*ours, CELLS[0]]))
    show("papflow --help", 0, timed([PAPFLOW, "--help"]))


if __name__ == "__main__":
    cv2.setNumThreads(1)
    parts = {"resize": resizing} | {f.__name__: f for f in (batches, training, study, predict)}
    print(f"{os.cpu_count()} cores, {keras.backend.backend():49}{'baseline':>10} {'papflow':>9}")
    for part in sys.argv[2:] or parts:
        parts[part]()
    shutil.rmtree(WORK)
