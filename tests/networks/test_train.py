import itertools
from dataclasses import replace

import keras
import numpy as np
import pytest
from scipy.stats import norm

from papflow.networks.backbones import add_head
from papflow.networks.batches import TrainingData
from papflow.networks.device import KerasDevice
from papflow.networks.export import export
from papflow.networks.train import Trainer, step_size
from papflow.runtime.network import CPU, Network
from papflow.specs.errors import PapflowError
from papflow.specs.params import HOME, read, validate
from tests.helpers import store_of

PAPER = validate(read(HOME / "params.yaml")).methods["progressive"].finetune
DEVICE = KerasDevice("CPU", "float32", 1)
Y = np.arange(64) % 2
X = (np.random.default_rng(0).normal(size=(64, 6)) + 3 * Y[:, None]).astype(np.float32)


def fit(folder, say=print, y=Y, **changes):
    changes = {"epochs": 3, "batch_size": 8, "learning_rate": 0.003, "decay": True} | changes
    trainer = Trainer(replace(PAPER, **changes), 0, DEVICE, folder, say)
    model = add_head((6,), None, 2, 0.5)
    loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    images = store_of(folder / str(len([*folder.glob("*")])), X)
    trainer.train(
        model, TrainingData(images, y, np.arange(48), np.arange(48, 64), 1000, loss, None)
    )
    return model, trainer.log.epochs


def test_a_killed_run_resumes_to_the_same_weights(tmp_path):
    def kill(text):
        if text.startswith("epoch 2"):
            raise KeyboardInterrupt

    whole, history = fit(tmp_path / "whole")
    with pytest.raises(KeyboardInterrupt):
        fit(tmp_path / "killed", kill)
    said = []
    resumed, resumed_history = fit(tmp_path / "killed", said.append)
    assert said[1] == "resuming after epoch 2" and len(said) == 3
    assert resumed_history == history
    assert all(map(np.array_equal, whole.get_weights(), resumed.get_weights(), strict=True))


def test_it_stops_early_and_keeps_the_best_weights(tmp_path):
    misleading = np.where(np.arange(64) < 48, Y, 1 - Y)
    model, history = fit(tmp_path / "a", y=misleading, epochs=30, patience=2)
    losses = [epoch.validation_loss for epoch in history]
    assert len(losses) == np.argmin(losses) + 3 < 30
    loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    assert float(loss(misleading[48:], model(X[48:]))) == pytest.approx(min(losses), rel=1e-4)


@pytest.mark.parametrize("precision", ["mixed_bfloat16", "mixed_float16"])
def test_mixed_precision_with_accumulation_learns(tmp_path, precision):
    model, history = fit(tmp_path / "a", precision=precision, step_megapixels=4, epochs=6)
    assert model.layers[3].compute_dtype == precision.removeprefix("mixed_")
    assert history[-1].validation_accuracy == 1


@pytest.mark.parametrize("precision", ["float32", "mixed_float16"])
@pytest.mark.parametrize("megapixels", [16, 4])  # a batch in one step, and in four
def test_the_rate_that_is_applied_follows_the_cosine(tmp_path, precision, megapixels):
    """Under a constant gradient, Adam moves a weight by exactly its rate."""
    model = keras.Sequential([keras.Input((1,)), keras.layers.Dense(1, use_bias=False)])
    model.set_weights([np.zeros((1, 1))])
    ones, weights, rows = np.ones((64, 1), np.float32), [], np.arange(64)
    task = TrainingData(
        store_of(tmp_path, ones), 0 * Y, rows[:48], rows[48:], 1000, lambda _, p: p, None
    )
    settings = replace(PAPER, epochs=4, batch_size=16, learning_rate=0.01, decay=True)
    settings = replace(settings, precision=precision, step_megapixels=megapixels)
    trainer = Trainer(
        settings, 0, DEVICE, tmp_path, lambda _: weights.append(model.get_weights()[0].item())
    )
    trainer.train(model, task)
    rates = 0.01 * (1 + np.cos(np.pi * np.arange(12) / 12)) / 2
    assert -np.diff(weights) == pytest.approx(rates.reshape(4, 3).sum(axis=1), rel=1e-3)


def test_large_images_take_smaller_steps():
    assert [step_size(PAPER, size) for size in (224, 512, 1024, 2048)] == [32, 32, 8, 4]


def test_an_export_that_computes_something_else_is_refused(tmp_path):
    pixels, calls = keras.Input((8, 8, 3)), itertools.count()
    noisy = keras.layers.Lambda(lambda x: x + next(calls))(pixels)
    with pytest.raises(PapflowError, match="does not compute what Keras does"):
        export(keras.Model(pixels, noisy), tmp_path / "net.onnx")


def test_a_transformers_activation_exports(tmp_path):
    values = keras.Input((6,))
    export(keras.Model(values, keras.activations.gelu(values)), tmp_path / "net.onnx")
    expected = X * norm.cdf(X)
    assert Network(tmp_path / "net.onnx", CPU)(X) == pytest.approx(expected, abs=1e-5)
