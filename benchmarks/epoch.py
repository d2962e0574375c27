"""Print the seconds that one of papflow's training steps takes. pipeline.py calls this.

Usage: python benchmarks/epoch.py BACKBONE FREEZE_THROUGH
"""

import os
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")  # as the workflow sets it

import keras
import numpy as np
from stored import store_of

from papflow.imaging.transform import paper_transform
from papflow.networks.backbones import add_head, build
from papflow.networks.batches import TrainingData
from papflow.networks.device import start_keras
from papflow.networks.train import Trainer
from papflow.runtime import cards, hardware
from papflow.runtime.network import Device
from papflow.specs.params import HOME, read, validate
from papflow.specs.settings import NetworkSettings

device = start_keras(Device(hardware.cores(), next(iter(cards.usable_cards()), None)))
base, top = build(NetworkSettings(sys.argv[1], False, sys.argv[2], [], ["max"], None), 224)
head = add_head(base.output_shape[1:], top, 5, 0.5)
model = keras.Sequential([keras.Input((224, 224, 3), dtype="uint8"), base, head])

images = np.random.default_rng(0).integers(0, 256, (4 * 32, 224, 224, 3), np.uint8)
rows, loss = np.arange(len(images)), keras.losses.SparseCategoricalCrossentropy(from_logits=True)
settings = replace(validate(read(HOME / "params.yaml")).methods["progressive"].finetune, epochs=1)
ends, step = [], model.train_on_batch
model.train_on_batch = lambda *batch: (step(*batch), ends.append(time.perf_counter()))[0]
with tempfile.TemporaryDirectory() as name:
    task = TrainingData(
        store_of(Path(name), images), rows % 5, rows, rows[:1], 224, loss, paper_transform
    )
    Trainer(settings, 0, device, Path(name), print).train(model, task)
print(np.diff(ends).mean())
