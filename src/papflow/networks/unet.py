"""A small U-Net on a pretrained encoder: each pixel's scores for background, cytoplasm, nucleus."""

from pathlib import Path
from typing import Any

import keras
import numpy as np
from keras import layers, ops

from papflow.data.partition import Partition
from papflow.imaging.transform import mask_transform
from papflow.io.arrays import Bools
from papflow.io.store import Store
from papflow.networks.backbones import encoder
from papflow.networks.batches import TrainingData
from papflow.networks.export import export
from papflow.networks.train import Trainer
from papflow.specs.settings import TrainingSettings
from papflow.specs.steps import Unet

WIDTHS = (24, 32, 64, 96)  # of the decoder, from the finest level


def unet_training(inputs: Unet) -> TrainingSettings:
    return TrainingSettings(
        epochs=inputs.epochs,
        epoch_share=1,
        patience=None,
        batch_size=8,
        step_megapixels=8,
        learning_rate=inputs.learning_rate,
        decay=True,
        dropout=0,
        transform=True,
        precision="auto",
    )


def train_unet(inputs: Unet, has_mask: Bools, rows: Partition, trainer: Trainer, out: Path) -> None:
    def build() -> keras.Model:
        return build_unet(inputs.backbone, inputs.outputs, inputs.size)

    training, validation = (own[has_mask[own]] for own in (rows.train, rows.validation))
    images, masks = Store(inputs.images), np.load(inputs.masks)
    data = TrainingData(
        images, masks, training, validation, inputs.size, overlap_loss, mask_transform
    )
    trainer.train(model := build(), data)
    export(trainer.in_float32(model, build), out)


def build_unet(backbone: str, outputs: list[str], size: int) -> keras.Model:
    pixels = keras.Input((size, size, 3), dtype="uint8", name="pixels")
    *skips, values = encoder(backbone, outputs, pixels)
    values = _convolve(values, WIDTHS[-1], 1)
    for level, skip in reversed(list(enumerate(skips))):
        values = _enlarge(values, skip.shape[1])
        width = WIDTHS[min(level, len(WIDTHS) - 1)]
        values = _convolve(layers.Concatenate()([values, _convolve(skip, width, 1)]), width, 3)
    # Scores are smooth, so the last doubling needs no convolution of its own.
    scores = layers.Conv2D(3, 1, name="scores")(values)
    return keras.Model(pixels, _enlarge(scores, size))


def _enlarge(values: Any, size: int) -> Any:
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
