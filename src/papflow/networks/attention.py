"""The baseline of most work on slide labels: "Attention-based Deep Multiple Instance Learning"."""

from typing import Any

import keras
import numpy as np
from keras import layers, ops

from papflow.io.arrays import Bools, Floats, Ints

WIDTH, GATE = 128, 64
BATCH, EPOCHS, PATIENCE = 8, 60, 10


class Attention:
    """Gated attention over a case's cells, with a logit for each step up in grade."""

    def __init__(self, features: int, steps: int, seed: int) -> None:
        keras.utils.set_random_seed(seed)
        self.seed = seed
        x, mass = keras.Input((None, features)), keras.Input((None,))
        cells = layers.Dropout(0.25)(layers.Dense(WIDTH, "relu")(x * features**0.5))
        gated = layers.Dense(GATE, "tanh")(cells) * layers.Dense(GATE, "sigmoid")(cells)
        weights = ops.softmax(layers.Dense(1)(gated)[..., 0] + ops.log(mass + 1e-30))
        logits = layers.Dense(steps)(ops.sum(cells * weights[..., None], axis=1))
        self.model = keras.Model([x, mass], logits)
        self.model.compile(keras.optimizers.AdamW(1e-3, weight_decay=0.01), _loss)
        self.model.optimizer.build(self.model.trainable_variables)
        # Every run starts from these, which is quicker than compiling another network.
        self._variables = [*self.model.variables, *self.model.optimizer.variables]
        self._fresh = [one.numpy() for one in self._variables]

    def fit(self, x: Floats, mass: Floats, y: Ints, train: Bools, validation: Bools) -> Floats:
        """The logits of all cases, by the weights with the least validation loss."""
        for variable, values in zip(self._variables, self._fresh, strict=True):
            variable.assign(values)
        rng, losses, best = np.random.default_rng(self.seed), [], self.model.get_weights()

        def logits(cases: Ints) -> Floats:
            batches = np.resize(cases, (-(-len(cases) // BATCH), BATCH))
            parts = [self.model.predict_on_batch([x[own], mass[own]]) for own in batches]
            return np.concatenate(parts)[: len(cases)]

        for epoch in range(EPOCHS):
            for own in np.resize(
                rng.permutation(np.flatnonzero(train)), (-(-train.sum() // BATCH), BATCH)
            ):
                self.model.train_on_batch([x[own], mass[own]], y[own].astype(np.float32))
            losses.append(float(ops.mean(_loss(y[validation], logits(np.flatnonzero(validation))))))
            if np.argmin(losses) == epoch:
                best = self.model.get_weights()
            elif epoch - np.argmin(losses) >= PATIENCE:
                break
        self.model.set_weights(best)
        return logits(np.arange(len(y)))


def _loss(y: Any, logits: Any) -> Any:
    """A case answers each step up to the one that it fails."""
    y, steps = (
        ops.cast(ops.reshape(y, (-1, 1)), "float32"),
        ops.arange(logits.shape[1], dtype="float32"),
    )
    asked, passed = ops.cast(y >= steps, "float32"), ops.cast(y > steps, "float32")
    return ops.sum(asked * ops.softplus(logits) - passed * logits, axis=1)
