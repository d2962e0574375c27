"""Train one run's small network, from the starter's weights or from scratch."""

from collections.abc import Callable
from pathlib import Path
from typing import Protocol

import keras
import numpy as np

from papflow.io.arrays import Floats
from papflow.io.files import atomic
from papflow.networks import detector
from papflow.networks.detector_file import load_detector
from papflow.networks.device import KerasDevice
from papflow.networks.muon import Muon
from papflow.runtime.parallel import in_threads
from papflow.runtime.progress import Progress
from papflow.specs.errors import PapflowError

BATCH = 32
FROM_SCRATCH, FROM_STARTER = 3e-3, 1.5e-3  # learning rates
SAVED_EVERY = 250  # steps


class Crops(Protocol):
    classes: int

    def batch(self, count: int, seed: list[int]) -> tuple[Floats, list[Floats]]: ...


def train_detector(
    crops: Crops,
    start: Path | None,
    steps: int,
    seed: int,
    device: KerasDevice,
    folder: Path,
    say: Callable[[str], None],
) -> keras.Model:
    """`folder` keeps its state, so that it goes on after a kill."""
    keras.utils.set_random_seed(seed)
    # So small a network gains too little from float16 to need its loss scaling.
    precision = device.precision if device.precision == "mixed_bfloat16" else "float32"
    keras.config.set_dtype_policy(precision)
    model = detector.build_detector(crops.classes)
    if start:
        load_detector(model, start)
    peak, warming = FROM_STARTER if start else FROM_SCRATCH, min(100, steps // 10)
    rate = keras.optimizers.schedules.CosineDecay(
        0.0, steps - warming, warmup_target=peak, warmup_steps=max(warming, 1)
    )
    optimizer = Muon(rate, rms_rate=None, momentum=0.9, weight_decay=0.12, adam_beta_2=0.99)
    model.compile(optimizer, [detector.places_loss, detector.kinds_loss, detector.scale_loss])
    optimizer.build(model.trainable_variables)

    variables = [*model.variables, *optimizer.variables]
    saved = folder / f"{keras.backend.backend()}-{precision}.npz"
    if saved.exists():
        with np.load(saved) as arrays:
            for variable, values in zip(variables, arrays.values(), strict=True):
                variable.assign(values)
    done = int(optimizer.iterations.numpy())
    say(f"{steps - done:,} steps to go, on {device.name} in {precision}")
    progress, left = Progress(steps, say, done), range(done, steps)
    batches = in_threads(
        lambda step: crops.batch(BATCH, [seed, step]), left, workers=device.threads
    )
    for step, (values, targets) in zip(left, progress.over(batches), strict=True):
        if not np.isfinite(model.train_on_batch(values, targets)).all():
            raise PapflowError("The detector's training diverged. Try another seed.")
        if (step + 1) % SAVED_EVERY == 0:
            with atomic(saved) as scratch:
                np.savez(scratch, *(variable.numpy() for variable in variables))
    return model
