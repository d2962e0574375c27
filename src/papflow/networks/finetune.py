"""Fine-tune one backbone as a classifier, at one size and for one run."""

from pathlib import Path

import keras
import numpy as np

from papflow.data.partition import Partition, trainable
from papflow.imaging.transform import paper_transform
from papflow.io.arrays import Ints
from papflow.io.store import Store
from papflow.networks.backbones import add_head
from papflow.networks.batches import TrainingData
from papflow.networks.export import export, load
from papflow.networks.train import Trainer
from papflow.specs.steps import Finetune


def finetune(inputs: Finetune, y: Ints, rows: Partition, trainer: Trainer, out: Path) -> None:
    """Writes the top, which gives features, and the layer from those to class scores."""
    images, settings = Store(*inputs.images), inputs.training
    base = load(inputs.backbone / "base.keras") if settings.transform else None
    shape = base.output_shape[1:] if base else images.take([0]).shape[1:]

    def new_head() -> keras.Model:
        top = inputs.backbone / "top.keras"
        return add_head(
            shape, load(top) if top.exists() else None, inputs.classes, settings.dropout
        )

    head = model = new_head()
    if inputs.start:  # each size starts from the weights of the one before
        _features_of(head).set_weights(load(inputs.start / "top.keras").get_weights())
        head.get_layer("scores").set_weights(list(np.load(inputs.start / "scores.npz").values()))
    if base:
        model = keras.Sequential(
            [keras.Input(batch_shape=base.input_shape, dtype="uint8"), base, head]
        )
    training = np.flatnonzero(trainable(images.index, rows.train, y, inputs.balance))
    loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    transform = paper_transform if base else None
    trainer.train(
        model, TrainingData(images, y, training, rows.validation, inputs.size, loss, transform)
    )

    head = trainer.in_float32(head, new_head)
    features = _features_of(head)
    export(features, out / "top.onnx")
    features.save(out / "top.keras")
    kernel, bias = head.get_layer("scores").get_weights()
    np.savez(out / "scores.npz", kernel=kernel, bias=bias)


def _features_of(head: keras.Model) -> keras.Model:
    return keras.Model(head.input, head.get_layer("features").output)
