"""Check training on an NVIDIA card, and print its speed and memory.

Usage: python benchmarks/gpu.py [--cpu] [--threads N] [--set KEY=VALUE] CHECK

  card                    the choice of a card, its lock, and the check of a convolution
  detector CRIC           the screener's network, on the fields in CRIC/images
  finetune NETWORK SIZE   one of the `progressive` method's networks, with random weights
  unet                    the segmenter, on drawn cells

`--set` changes params.yaml, as in a study. Keras's ONNX export is left out unless the backend is
TensorFlow.
"""

import argparse
import csv
import tempfile
import time
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import cv2
import keras
import numpy as np
from stored import store_of

from papflow.data.partition import Partition
from papflow.data.points import WORKING_MPP
from papflow.io.images.read import read_image
from papflow.networks import backbones, finetune, unet
from papflow.networks.detector import build_detector
from papflow.networks.detector_file import GLASS, write_detector
from papflow.networks.detector_training import SAVED_EVERY, train_detector
from papflow.networks.device import start_keras
from papflow.networks.train import Trainer, step_size
from papflow.runtime import cards, hardware
from papflow.runtime.network import CPU, Device, Network
from papflow.runtime.parallel import one_thread_each
from papflow.screen.crops import Crops
from papflow.screen.fields import Field
from papflow.screen.pieces import pieces_of, spooled
from papflow.specs.params import HOME, override, read, validate

CRIC_MPP, CRIC_FIELDS = 0.25, 24
EPOCH_STEPS = 24


@contextmanager
def recorded():
    """Gives a list that gains each training step's start, end and loss."""
    steps, train = [], keras.Model.train_on_batch

    def timed(*arguments):
        start, answer = time.perf_counter(), train(*arguments)
        steps.append((start, time.perf_counter(), np.ravel(answer)[0]))
        return answer

    with patch.object(keras.Model, "train_on_batch", timed):
        yield steps


def print_speed(steps, last):
    starts, ends, _ = np.array(steps[-last:]).T
    each = np.diff(ends).mean()
    print(
        f"first step {steps[0][1] - steps[0][0]:.0f} s; the last {last} take {each:.4f} s each "
        f"({1 / each:.1f} a second), of which {(ends - starts)[1:].mean():.4f} s in Keras"
    )


def check_card():
    print(card, "\ntrains in", device.precision)
    print("a second claim is", "GRANTED" if cards.claim(card) else "refused")
    lock.close()
    print("after its release, a claim is", "granted" if cards.claim(card) else "REFUSED")


def check_detector():
    files = sorted((options.cric / "images").iterdir())[:CRIC_FIELDS]
    with (options.cric / "classifications.csv").open() as table:
        rows, pieces = list(csv.DictReader(table)), []
    for file in files:
        own = [row for row in rows if row["image_filename"] == file.name]
        points = np.array([[row["nucleus_x"], row["nucleus_y"]] for row in own], float)
        y = np.array([not row["bethesda_system"].startswith("Negative") for row in own], int)
        pieces += pieces_of(Field(file, CRIC_MPP / WORKING_MPP, CRIC_MPP, points, y, y, 0), None)
    crops = Crops(spooled(pieces, folder / "pixels"), 2, 1)

    def train():
        with recorded() as steps, one_thread_each():
            return train_detector(crops, None, 400, 0, device, folder, print), steps

    model, steps = train()
    print_speed(steps, 300)
    losses = np.array(steps)[:, 2]
    print(
        f"loss of the first 50 steps {losses[:50].mean():.2f}, the last {losses[-50:].mean():.2f}"
    )
    again = np.array(train()[1])[:, 2]  # from the state that the first run saved on its way
    apart = np.abs(again / losses[SAVED_EVERY:] - 1)
    print(f"resumed: the first loss differs by {apart[0]:.1e}, and any by {apart.max():.1e}")

    write_detector(model, file := folder / "detector.onnx")
    keras.config.set_dtype_policy("float32")
    (exact := build_detector(2)).set_weights(model.get_weights())
    pixels = read_image(files[0])[None, :896:2, :896:2]
    glass = pixels.reshape(-1, GLASS, 448 // GLASS, GLASS, 3).mean(axis=(1, 3)).max(axis=(0, 1))
    places, *others = map(keras.ops.convert_to_numpy, exact(1 - pixels / glass))
    pairs = zip(
        Network(file, CPU).outputs(pixels), [1 / (1 + np.exp(-places)), *others], strict=True
    )
    print(f"ONNX on the CPU differs from Keras by {max(np.abs(a - b).max() for a, b in pairs):.1e}")


def check_finetune():
    method, size = settings.methods["progressive"], options.size
    training = replace(method.finetune, epochs=2)
    step = step_size(training, size)
    print(f"{step} images a step, {training.batch_size // step} steps a batch")
    keras.utils.set_random_seed(0)
    base, top = backbones.build(replace(method.networks[options.network], pretrained=False), size)
    base.save(folder / "base.keras")
    top.save(folder / "top.keras")
    del base, top
    rows = np.arange((EPOCH_STEPS + 1) * step)
    images = np.random.default_rng(0).integers(0, 128, (len(rows), size, size, 3), np.uint8)
    images[rows % 2 == 1, ..., 0] += 127  # something to learn
    store_of(folder, images)
    inputs = SimpleNamespace(images=[folder / "store"], backbone=folder, training=training)
    vars(inputs).update(classes=2, size=size, start=None, balance=0)
    parts, trainer = Partition(rows[step:], rows[:step], rows[:0]), trainer_for(training)
    (out := folder / "out").mkdir()
    with recorded() as steps:
        finetune.finetune(inputs, rows % 2, parts, trainer, out)
    print_speed(steps, EPOCH_STEPS)


def check_unet():
    inputs = SimpleNamespace(images=folder / "store", masks=folder / "masks.npy")
    vars(inputs).update(vars(settings.segmenter), epochs=4)
    training, size, rng = unet.unet_training(inputs), inputs.size, np.random.default_rng(0)
    rows = np.arange((EPOCH_STEPS + 1) * (step := step_size(training, size)))
    masks = np.zeros((len(rows), size, size), np.uint8)
    for mask in masks:
        centre = (size * rng.uniform(0.4, 0.6, 2)).astype(int).tolist()
        for region, radius in enumerate(size * rng.uniform([0.2, 0.05], [0.4, 0.15]), 1):
            cv2.circle(mask, centre, int(radius), region, -1)
    np.save(inputs.masks, masks)
    colours = np.array([[220, 220, 220], [150, 190, 205], [60, 40, 100]])[masks]
    store_of(folder, (colours + rng.integers(-30, 30, colours.shape)).astype(np.uint8))
    parts = Partition(rows[step:], rows[:step], rows[:0])
    with recorded() as steps:
        unet.train_unet(inputs, rows >= 0, parts, trainer_for(training), folder / "unet.onnx")
    print_speed(steps, EPOCH_STEPS)


def trainer_for(training):
    if keras.backend.backend() != "tensorflow":
        finetune.export = unet.export = lambda *_: print("not exported, which needs TensorFlow")
    return Trainer(training, 0, device, folder, print)


parser = argparse.ArgumentParser(usage=__doc__)
parser.add_argument("--cpu", action="store_true")
parser.add_argument("--threads", type=int, default=hardware.cores())
parser.add_argument("--set", action="append", default=[])
checks = parser.add_subparsers(dest="check", required=True)
each = {name: checks.add_parser(name) for name in ("card", "detector", "finetune", "unet")}
each["detector"].add_argument("cric", type=Path)
each["finetune"].add_argument("network")
each["finetune"].add_argument("size", type=int)
options = parser.parse_args()
if options.cpu and options.check == "card":
    parser.error("card cannot go with --cpu")

settings = validate(override(read(HOME / "params.yaml"), options.set))
card, lock = (None, None) if options.cpu else cards.wait_for_card()
device = start_keras(Device(options.threads, card))
with tempfile.TemporaryDirectory() as name:
    folder = Path(name)
    globals()[f"check_{options.check}"]()
if card:  # neither backend gives memory back, so this is the most that it held
    print(f"{(card.free - cards.first_card().free) / 1024:.1f} GiB taken from the card")
    if keras.backend.backend() == "jax":
        import jax

        memory = jax.devices()[0].memory_stats()
        peak, limit = (memory[key] / 2**30 for key in ("peak_bytes_in_use", "bytes_limit"))
        print(f"{peak:.1f} GiB in use at most, of {limit:.1f} allowed")
