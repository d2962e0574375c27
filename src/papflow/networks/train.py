"""Fine-tune epoch by epoch, keep the best weights, and pick up again after a kill."""

import json
import math
from collections.abc import Callable
from pathlib import Path

import keras
import numpy as np
from scipy.special import log_softmax

from papflow.arrays import Array, Ints
from papflow.errors import PapflowError
from papflow.files import atomic
from papflow.imaging.batches import Versions, training_batches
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


def train(
    model: keras.Model,
    source: Versions,
    y: Ints,
    rows: tuple[Ints, Ints],
    settings: Params,
    *,
    size: int,
    seed: int,
    checkpoint: Path,
    threads: int,
    say: Callable[[str], None],
) -> History:
    """Fit on the first rows, and leave the model with the weights that did best on the second."""
    training, validation = rows
    items = source.items(training)
    step = min(step_size(settings, size), len(items))
    accumulate = max(1, min(settings["batch_size"], len(items)) // step)
    steps = max(1, int(settings["epoch_share"] * len(items)) // (step * accumulate)) * accumulate
    _compile(model, settings, steps // accumulate, accumulate)

    # Dropout's random state is among the variables, so a resumed run continues exactly.
    variables = [*model.variables, *model.optimizer.variables]
    history, best = _restore(checkpoint, variables)
    if history:
        say(f"resuming after epoch {len(history)}")
    epochs, patience = settings["epochs"], settings["patience"]
    progress = Progress(epochs * steps, say, done=len(history) * steps)
    while len(history) < epochs and _since_best(history) != patience:
        epoch = len(history) + 1
        batches = training_batches(
            source, items, step, steps, [seed, size, epoch], settings["transform"], threads
        )
        totals = np.zeros(2)
        for chosen, values in batches:
            totals += model.train_on_batch(values, y[chosen])
            progress.advance(1, f"epoch {epoch} of at most {epochs}")
        loss, accuracy = totals / steps
        checked = _validate(model, source, y, validation, step)
        if not math.isfinite(loss + checked["validation_loss"]):
            raise PapflowError("Training diverged. Lower finetune.learning_rate.")
        history.append({"epoch": epoch, "loss": float(loss), "accuracy": float(accuracy)} | checked)
        if _since_best(history) == 0:
            best = model.get_weights()
        _save(checkpoint, variables, history, best)
        say(f"epoch {epoch}: loss {loss:.3f}, validation {checked['validation_accuracy']:.1%}")
    model.set_weights(best)
    return history


def _compile(model: keras.Model, settings: Params, updates: int, accumulate: int) -> None:
    rate = float(settings["learning_rate"])
    if settings["decay"]:
        rate = keras.optimizers.schedules.CosineDecay(rate, updates * settings["epochs"])
    optimizer = keras.optimizers.Adam(
        rate, gradient_accumulation_steps=accumulate if accumulate > 1 else None
    )
    if settings["precision"] == "mixed_float16":
        optimizer = keras.optimizers.LossScaleOptimizer(optimizer)
    loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    model.compile(optimizer, loss, metrics=["accuracy"], auto_scale_loss=False)
    optimizer.build(model.trainable_variables)


def _validate(
    model: keras.Model, source: Versions, y: Ints, rows: Ints, step: int
) -> dict[str, float]:
    chunks = [rows[start : start + step] for start in range(0, len(rows), step)]
    scores = np.concatenate([model.predict_on_batch(source.originals[chunk]) for chunk in chunks])
    return {
        "validation_loss": float(-log_softmax(scores, axis=1)[range(len(rows)), y[rows]].mean()),
        "validation_accuracy": float((scores.argmax(axis=1) == y[rows]).mean()),
    }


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
