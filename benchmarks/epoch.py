"""Print the seconds that one of papflow's training steps takes. pipeline.py calls this.

Usage: python benchmarks/epoch.py BACKBONE FREEZE_THROUGH
"""

import os
import sys
import tempfile
import time
from pathlib import Path

os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")  # as the workflow sets it

import keras
import numpy as np

from papflow import hardware
from papflow.imaging.batches import Versions
from papflow.imaging.transform import paper_transform
from papflow.networks.backbones import add_head, build
from papflow.networks.device import take_device
from papflow.networks.train import Task, set_precision, train

device = take_device(gpu=True, threads=hardware.cores())
network = {"backbone": sys.argv[1], "freeze_through": sys.argv[2], "pretrained": False}
trunk, top = build(network | {"outputs": [], "pool": ["max"]}, 224)
head, _ = add_head(trunk.output_shape[1:], top, 5, 0.5)
model = keras.Sequential([keras.Input((224, 224, 3), dtype="uint8"), trunk, head])
set_precision(model, device.precision)

images = np.random.default_rng(0).integers(0, 256, (4 * 32, 224, 224, 3), np.uint8)
rows, loss = np.arange(len(images)), keras.losses.SparseCategoricalCrossentropy(from_logits=True)
task = Task(Versions(images), rows % 5, rows, rows[:1], 224, loss, paper_transform)
settings = {"batch_size": 32, "step_megapixels": 8.4, "learning_rate": 1e-4, "decay": False}
settings |= {"epochs": 1, "epoch_share": 1, "patience": None, "precision": device.precision}
ends, step = [], model.train_on_batch
model.train_on_batch = lambda *batch: (step(*batch), ends.append(time.perf_counter()))[0]
with tempfile.TemporaryDirectory() as folder:
    train(model, task, settings, 0, Path(folder), hardware.cores(), print)
print(np.diff(ends).mean())
