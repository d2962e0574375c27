"""Fine-tune epoch by epoch, keep the best weights, and pick up again after a kill."""

import json
import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import keras
import numpy as np

from papflow.arrays import Array, Ints
from papflow.errors import PapflowError
from papflow.files import atomic
from papflow.imaging.batches import Transform, Versions, training_batches
from papflow.params import Params
from papflow.progress import Progress

History = list[dict[str, float]]


def step_size(settings: Params, size: int) -> int:
    """The most images that fit in one step and divide the batch, and at least 4 for batch norm."""
    batch = settings["batch_size"]
    divisors = [n for n in range(4, batch + 1) if batch % n == 0]
    fitting = [n for n in divisors if n * size**2 <= settings["step_megapixels"] * 1e6]
    return int(max(fitting, default=divisors[0]))


def set_precision(model: keras.Model, precision: str) -> None:
    for layer in model.layers:
        if isinstance(layer, keras.Model):
            set_precision(layer, precision)
        elif layer.name != "scores":  # the loss needs float32
            layer.dtype_policy = precision


@dataclass
class Task:
    source: Versions
    targets: Array  # a class or a mask for each sample
    training: Ints  # rows of the source, copies included
    validation: Ints
    size: int
    loss: Any
    transform: Transform | None


def train(
    model: keras.Model,
    task: Task,
    settings: Params,
    seed: int,
    folder: Path,
    threads: int,
    say: Callable[[str], None],
) -> History:
    """Leave the model with the weights that did best on the validation rows."""
    checkpoint = folder / f"{keras.backend.backend()}-{settings['precision']}.npz"
    count = len(task.training)
    step = min(step_size(settings, task.size), count)
    accumulate = max(1, min(settings["batch_size"], count) // step)
    steps = max(1, int(settings["epoch_share"] * count) // (step * accumulate)) * accumulate
    _compile(model, task.loss, settings, steps // accumulate, accumulate)

    # Dropout's random state is among the variables, so a resumed run continues exactly.
    variables = [*model.variables, *model.optimizer.variables]
    history, best = _restore(checkpoint, variables)
    if history:
        say(f"resuming after epoch {len(history)}")
    epochs, patience = settings["epochs"], settings["patience"]
    progress = Progress(epochs * steps, say, done=len(history) * steps)
    while len(history) < epochs and _since_best(history) != patience:
        epoch = len(history) + 1
        plan = task.training, step, steps, [seed, task.size, epoch], task.transform
        totals = np.zeros(2)
        for values, targets in training_batches(task.source, task.targets, *plan, threads):
            totals += model.train_on_batch(values, targets)
            progress.advance(1, f"epoch {epoch} of at most {epochs}")
        loss, accuracy = totals / steps
        checked = _validate(model, task, step)
        if not math.isfinite(loss + checked["validation_loss"]):
            raise PapflowError("Training diverged. Lower finetune.learning_rate.")
        history.append({"epoch": epoch, "loss": float(loss), "accuracy": float(accuracy)} | checked)
        if _since_best(history) == 0:
            best = model.get_weights()
        _save(checkpoint, variables, history, best)
        say(f"epoch {epoch}: loss {loss:.3f}, validation {checked['validation_accuracy']:.1%}")
    model.set_weights(best)
    return history


class _Decay(keras.optimizers.schedules.CosineDecay):  # type: ignore[misc]
    """A cosine over updates. Keras counts every batch, also those that it only accumulates."""

    def __init__(self, rate: float, updates: int, accumulate: int) -> None:
        super().__init__(rate, updates)
        self.accumulate = accumulate

    def __call__(self, batch: Any) -> Any:
        return super().__call__(keras.ops.floor_divide(batch, self.accumulate))


def _compile(
    model: keras.Model, loss: Any, settings: Params, updates: int, accumulate: int
) -> None:
    rate = float(settings["learning_rate"])
    schedule = _Decay(rate, updates * settings["epochs"], accumulate) if settings["decay"] else rate
    optimizer = keras.optimizers.Adam(
        schedule, gradient_accumulation_steps=accumulate if accumulate > 1 else None
    )
    if settings["precision"] == "mixed_float16":
        optimizer = keras.optimizers.LossScaleOptimizer(optimizer)
    model.compile(optimizer, loss, metrics=["sparse_categorical_accuracy"], auto_scale_loss=False)
    optimizer.build(model.trainable_variables)


def _validate(model: keras.Model, task: Task, step: int) -> dict[str, float]:
    chunks = np.array_split(task.validation, math.ceil(len(task.validation) / step))
    each = [model.test_on_batch(task.source.originals[rows], task.targets[rows]) for rows in chunks]
    loss, accuracy = np.average(each, axis=0, weights=[len(rows) for rows in chunks])
    return {"validation_loss": float(loss), "validation_accuracy": float(accuracy)}


def _since_best(history: History) -> int:
    losses = [epoch["validation_loss"] for epoch in history]
    return len(losses) - 1 - int(np.argmin(losses)) if losses else 0


def _save(path: Path, variables: list[keras.Variable], history: History, best: list[Array]) -> None:
    arrays = {f"now{i}": variable.numpy() for i, variable in enumerate(variables)}
    arrays |= {f"best{i}": weights for i, weights in enumerate(best)}
    with atomic(path) as scratch:
        np.savez(scratch, history=json.dumps(history), **arrays)


def _restore(path: Path, variables: list[keras.Variable]) -> tuple[History, list[Array]]:
    if not path.exists():
        return [], []
    with np.load(path) as saved:
        for i, variable in enumerate(variables):
            variable.assign(saved[f"now{i}"])
        best = [saved[name] for name in saved.files if name.startswith("best")]
        return json.loads(str(saved["history"])), best
