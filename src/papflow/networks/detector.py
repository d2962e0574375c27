"""The screener's small network: one pass finds and scores every nucleus, and judges the scale."""

from typing import Any

import keras
from keras import layers, ops


def _convolve(values: Any, width: int, side: int = 3, stride: int = 1, gain: float = 2) -> Any:
    start = keras.initializers.VarianceScaling(gain)
    options = {"activation": "relu", "kernel_initializer": start}
    return layers.Conv2D(width, side, stride, "same", **options)(values)


def _joined(finer: Any, coarser: Any) -> Any:
    width = finer.shape[-1]
    doubled = layers.UpSampling2D()(_convolve(coarser, width, 1))
    return _convolve(layers.add([finer, doubled]), width, gain=1)


def _scores(name: str, width: int, values: Any, bias: float = 0) -> Any:
    start = {"kernel_initializer": "zeros", "bias_initializer": keras.initializers.Constant(bias)}
    return layers.Conv2D(width, 1, name=name, **start)(values)


def build_detector(classes: int) -> keras.Model:
    """From the share of light that is absorbed to three maps.

    At every 4th pixel, the logits of a nucleus and of an epithelial cell's. At every 8th, those of
    being abnormal and of each class. At every 16th, log2 of how much too large things look, and
    that guess's weight. There is no batch norm, which would take a third of the time on a CPU.
    """
    absorbed = keras.Input((None, None, 3))
    fine = _convolve(_convolve(_convolve(absorbed, 16, 4, 2, gain=8), 32, stride=2), 32)
    middle = _convolve(_convolve(fine, 64, stride=2), 64)
    coarse = _convolve(middle, 96, stride=2)
    coarse = layers.add([coarse, _convolve(_convolve(coarse, 96), 96, gain=0.2)])
    middle = _joined(middle, coarse)
    wide = _convolve(middle, 64, 1)  # a cell's class is judged from farther around than its place
    places = _scores("places", 2, _joined(fine, middle), -4)
    kinds = layers.concatenate([_scores("abnormal", 1, wide), _scores("classes", classes, wide)])
    return keras.Model(absorbed, [places, kinds, _scores("scale", 2, _convolve(coarse, 32, 1))])


def places_loss(targets: Any, logits: Any) -> Any:
    """`targets` holds a bump on each nucleus, and then a weight for each of the two maps."""
    bumps, weights, logits = targets[..., :1], targets[..., 1:], ops.cast(logits, "float32")
    return ops.sum(weights * (ops.softplus(logits) - bumps * logits), axis=(1, 2, 3)) / 10


def kinds_loss(targets: Any, logits: Any) -> Any:
    """`targets` holds the weights of normal and of abnormal, and then of each class."""
    logits = ops.cast(logits, "float32")
    abnormal, classes = logits[..., 0], targets[..., 2:]
    loss = targets[..., 0] * ops.softplus(abnormal) + targets[..., 1] * ops.softplus(-abnormal)
    loss -= 0.5 * ops.sum(classes * ops.log_softmax(logits[..., 1:]), axis=-1)
    return ops.sum(loss, axis=(1, 2))


def scale_loss(targets: Any, guesses: Any) -> Any:
    """The guesses' weighted mean should be right, within the spread that their weights claim."""
    guesses = ops.cast(guesses, "float32")
    weights = ops.softplus(guesses[..., 1] - 2)
    total = ops.sum(weights, axis=(1, 2)) + 0.3
    error = ops.sum(weights * guesses[..., 0], axis=(1, 2)) / total - targets[:, 0]
    return targets[:, 1] * (ops.abs(error) * ops.sqrt(total) - ops.log(total) / 2)
