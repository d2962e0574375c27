"""A small U-Net on a pretrained encoder: each pixel's scores for background, cytoplasm, nucleus."""

from typing import Any

import keras
from keras import layers, ops

from papflow.networks.backbones import encoder
from papflow.params import Params

WIDTHS = (24, 32, 64, 96)  # of the decoder, from the finest level
TRAINING = {
    "batch_size": 8,
    "step_megapixels": 8,
    "epoch_share": 1,
    "patience": None,
    "decay": True,
}


def build_unet(network: Params, size: int) -> keras.Model:
    pixels = keras.Input((size, size, 3), dtype="uint8", name="pixels")
    *skips, values = encoder(network, pixels)
    values = _convolve(values, WIDTHS[-1], 1)
    for level, skip in reversed(list(enumerate(skips))):
        values = _enlarge(values, skip.shape[1])
        width = WIDTHS[min(level, len(WIDTHS) - 1)]
        values = _convolve(layers.Concatenate()([values, _convolve(skip, width, 1)]), width, 3)
    # Scores are smooth, so the last doubling needs no convolution of its own.
    scores = layers.Conv2D(3, 1, name="scores")(values)
    return keras.Model(pixels, _enlarge(scores, size))


def _enlarge(values: Any, size: int) -> Any:
    """Not layers.Resizing, which puts every layer after it in training mode unless told not to."""
    return ops.cast(ops.image.resize(values, (size, size)), "float32")


def _convolve(values: Any, width: int, kernel: int) -> Any:
    values = layers.Conv2D(width, kernel, padding="same", use_bias=False)(values)
    return layers.ReLU()(layers.BatchNormalization(momentum=0.9)(values))


def overlap_loss(masks: Any, scores: Any) -> Any:
    """Cross-entropy, plus each image's Dice loss so that a small nucleus counts as a large one."""
    truth, p = ops.one_hot(ops.cast(masks, "int32"), 3), ops.softmax(scores)
    loss = -ops.mean(ops.sum(truth * ops.log_softmax(scores), axis=-1), axis=(1, 2))
    for a, b in [(truth[..., 2], p[..., 2]), (1 - truth[..., 0], 1 - p[..., 0])]:
        loss += 1 - (2 * ops.sum(a * b, axis=(1, 2)) + 1) / (ops.sum(a + b, axis=(1, 2)) + 1)
    return loss
