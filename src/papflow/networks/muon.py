"""The Muon optimiser for convolutions, which learns from half as many crops as Adam needs."""

from typing import Any

import keras
from keras import ops


class Muon(keras.optimizers.Muon):  # type: ignore[misc]
    """Keras's own takes only matrices, so kernels are flattened. Output layers stay with Adam."""

    def _should_use_adamw(self, variable: Any) -> bool:
        return len(variable.shape) < 4 or "conv2d" not in variable.path

    def zeropower_via_newtonschulz5(self, x: Any, steps: int) -> Any:
        matrix = ops.reshape(x, (-1, x.shape[-1]))
        scale = max(matrix.shape) ** 0.5 / 5  # the size of Adam's steps
        return scale * ops.reshape(super().zeropower_via_newtonschulz5(matrix, steps), x.shape)
