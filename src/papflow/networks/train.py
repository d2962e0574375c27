"""Fine-tune epoch by epoch, keep the best weights, and pick up again after a kill."""

import json
import math
from collections.abc import Callable
from dataclasses import astuple
from pathlib import Path
from typing import Any

import keras
import numpy as np

from papflow.io.arrays import Array
from papflow.io.files import atomic
from papflow.networks.batches import TrainingData, training_batches
from papflow.networks.device import KerasDevice
from papflow.runtime.progress import Progress
from papflow.specs.errors import PapflowError
from papflow.specs.settings import TrainingSettings
from papflow.specs.training import Epoch, TrainingLog


def step_size(settings: TrainingSettings, size: int) -> int:
    """The most images that fit in one step and divide the batch, and at least 4 for batch norm."""
    batch = settings.batch_size
    divisors = [n for n in range(4, batch + 1) if batch % n == 0]
    fitting = [n for n in divisors if n * size**2 <= settings.step_megapixels * 1e6]
    return int(max(fitting, default=divisors[0]))


def set_precision(model: keras.Model, precision: str) -> None:
    for layer in model.layers:
        if isinstance(layer, keras.Model):
            set_precision(layer, precision)
        elif layer.name != "scores":  # the loss needs float32
            layer.dtype_policy = precision


class Trainer:
    """`folder` keeps each epoch's state."""

    def __init__(
        self,
        settings: TrainingSettings,
        seed: int,
        device: KerasDevice,
        folder: Path,
        say: Callable[[str], None],
    ) -> None:
        self.settings, self.seed, self.threads, self.say = settings, seed, device.threads, say
        self.precision = device.precision if settings.precision == "auto" else settings.precision
        self.checkpoint = folder / f"{keras.backend.backend()}-{self.precision}.npz"
        self.log = TrainingLog(device.name, self.precision, [])
        say(f"training on {self.log.device} in {self.precision}")
        keras.utils.set_random_seed(seed)

    def train(self, model: keras.Model, data: TrainingData) -> None:
        """Leave the model with the weights that did best on the validation rows."""
        settings, count = self.settings, len(data.training)
        step = min(step_size(settings, data.size), count)
        accumulate = max(1, min(settings.batch_size, count) // step)
        updates = max(1, int(settings.epoch_share * count) // (step * accumulate))
        steps = updates * accumulate
        set_precision(model, self.precision)
        self._compile(model, data.loss, updates, accumulate)

        # Dropout's random state is among the variables, so a resumed run continues exactly.
        variables = [*model.variables, *model.optimizer.variables]
        epochs, best = _restore(self.checkpoint, variables)
        if epochs:
            self.say(f"resuming after epoch {len(epochs)}")
        progress = Progress(settings.epochs * steps, self.say, done=len(epochs) * steps)
        while len(epochs) < settings.epochs and _since_best(epochs) != settings.patience:
            number, totals = len(epochs) + 1, np.zeros(2)
            seed = [self.seed, data.size, number]
            for values, targets in training_batches(data, step, steps, seed, self.threads):
                totals += model.train_on_batch(values, targets)
                progress.advance(1, f"epoch {number} of at most {settings.epochs}")
            epochs.append(epoch := Epoch(*(totals / steps).tolist(), *_validate(model, data, step)))
            if not math.isfinite(epoch.loss + epoch.validation_loss):
                raise PapflowError("Training diverged. Lower finetune.learning_rate.")
            if _since_best(epochs) == 0:
                best = model.get_weights()
            _save(self.checkpoint, variables, epochs, best)
            self.say(
                f"epoch {number}: loss {epoch.loss:.3f}, validation {epoch.validation_accuracy:.1%}"
            )
        model.set_weights(best)
        self.log.epochs = epochs

    def in_float32(self, model: keras.Model, build: Callable[[], keras.Model]) -> keras.Model:
        """What ships computes in float32. `build` makes a new model of the same shape."""
        if self.precision == "float32":
            return model
        rebuilt = build()
        rebuilt.set_weights(model.get_weights())
        return rebuilt

    def _compile(self, model: keras.Model, loss: Any, updates: int, accumulate: int) -> None:
        rate = self.settings.learning_rate
        decay = _Decay(rate, updates * self.settings.epochs, accumulate)
        optimizer = keras.optimizers.Adam(
            decay if self.settings.decay else rate,
            gradient_accumulation_steps=accumulate if accumulate > 1 else None,
        )
        if self.precision == "mixed_float16":
            optimizer = keras.optimizers.LossScaleOptimizer(optimizer)
        metrics = ["sparse_categorical_accuracy"]
        model.compile(optimizer, loss, metrics=metrics, auto_scale_loss=False)
        optimizer.build(model.trainable_variables)


class _Decay(keras.optimizers.schedules.CosineDecay):  # type: ignore[misc]
    """A cosine over updates. Keras counts every batch, also those that it only accumulates."""

    def __init__(self, rate: float, updates: int, accumulate: int) -> None:
        super().__init__(rate, updates)
        self.accumulate = accumulate

    def __call__(self, batch: Any) -> Any:
        return super().__call__(keras.ops.floor_divide(batch, self.accumulate))


def _validate(model: keras.Model, data: TrainingData, step: int) -> list[float]:
    """Loss and accuracy."""
    chunks = np.array_split(data.validation, math.ceil(len(data.validation) / step))
    each = [model.test_on_batch(data.images.take(rows), data.targets[rows]) for rows in chunks]
    return list(np.average(each, axis=0, weights=[len(rows) for rows in chunks]).tolist())


def _since_best(epochs: list[Epoch]) -> int:
    losses = [epoch.validation_loss for epoch in epochs]
    return len(losses) - 1 - int(np.argmin(losses)) if losses else 0


def _save(
    path: Path, variables: list[keras.Variable], epochs: list[Epoch], best: list[Array]
) -> None:
    arrays = {f"now{i}": variable.numpy() for i, variable in enumerate(variables)}
    arrays |= {f"best{i}": weights for i, weights in enumerate(best)}
    with atomic(path) as scratch:
        np.savez(scratch, epochs=json.dumps([*map(astuple, epochs)]), **arrays)


def _restore(path: Path, variables: list[keras.Variable]) -> tuple[list[Epoch], list[Array]]:
    if not path.exists():
        return [], []
    with np.load(path) as saved:
        for i, variable in enumerate(variables):
            variable.assign(saved[f"now{i}"])
        best = [saved[name] for name in saved.files if name.startswith("best")]
        return [Epoch(*one) for one in json.loads(str(saved["epochs"]))], best
