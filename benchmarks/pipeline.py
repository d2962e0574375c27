"""Resizing, batches and prediction beside the usual way to write them.

Usage: python benchmarks/pipeline.py DATA STUDY

DATA holds the folder sipakmed. STUDY is the output of `papflow run` with progressive-lite.
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from papflow.files import file_digest
from papflow.imaging.batches import Versions, training_batches
from papflow.imaging.read import read_image
from papflow.imaging.resize import resize
from papflow.imaging.transform import paper_transform


def race(title, usual, ours):
    seconds = []
    for work in (usual, ours):
        start = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - start)
    print(f"{title:44}{seconds[0]:7.2f} s {seconds[1]:7.2f} s {seconds[0] / seconds[1]:5.1f}×")


def resizing(fields):
    sizes = (224, 512, 1024)
    race(
        f"resize {len(fields)} fields to three sizes, one core",
        lambda: [i.resize((s, s)) for i in map(Image.open, fields) for s in sizes],
        lambda: [resize(read_image(file), size) for size in sizes for file in fields],
    )


def batches(fields, size, count):
    from keras.src.legacy.preprocessing.image import ImageDataGenerator

    images, rows = np.stack([resize(read_image(file), size) for file in fields]), np.arange(8)
    flow = ImageDataGenerator(
        rotation_range=20,
        width_shift_range=0.2,
        height_shift_range=0.2,
        zoom_range=(1 / 1.2, 1.2),
        brightness_range=(0.4, 1.4),
        channel_shift_range=20,
        horizontal_flip=True,
        vertical_flip=True,
    ).flow(images, rows, batch_size=8)
    source = Versions(images)
    race(
        f"{count} batches of 8 at {size} px, one core",
        lambda: [next(flow) for _ in range(count)],
        lambda: [
            *training_batches(source, rows, rows.repeat(count), 8, count, [0], paper_transform, 1)
        ],
    )


# The same networks through Keras, with no classifier and no check for unfamiliar images.
KERAS = """
import json, sys, keras, numpy as np
from PIL import Image
for size, trunk, top in json.loads(sys.argv[1]):
    x = np.stack([Image.open(file).resize((size, size)) for file in sys.argv[2:]])
    keras.Sequential([keras.saving.load_model(trunk), keras.saving.load_model(top)]).predict(x)
"""


def prediction(files, study):
    model = study / "models/progressive-lite"
    twins = {file_digest(f): str(f.with_suffix(".keras")) for f in study.glob("steps/*/*/*.onnx")}
    networks = [
        [spec["size"], *(twins[file_digest(model / name)] for name in spec["stages"])]
        for spec in json.loads((model / "model.json").read_text())["recipe"]["extractors"]
    ]
    with tempfile.TemporaryDirectory() as folder:
        ours = [
            Path(sys.executable).with_name("papflow"),
            "predict",
            model,
            "--out",
            f"{folder}/p.csv",
        ]
        usual = [sys.executable, "-c", KERAS, json.dumps(networks)]
        race(
            f"predict {len(files)} images, whole process",
            lambda: subprocess.run([*usual, *files], check=True, capture_output=True),
            lambda: subprocess.run([*ours, *files], check=True, capture_output=True),
        )


if __name__ == "__main__":
    cv2.setNumThreads(1)
    fields = sorted(Path(sys.argv[1]).glob("sipakmed/*/*.jpg"))
    print(f"{'':44}{'usual':>9} {'papflow':>9}")
    resizing(fields[:24])
    batches(fields[:8], 224, 20)
    batches(fields[:8], 1024, 2)
    for count in (1, 100):
        prediction(fields[:count], Path(sys.argv[2]))
