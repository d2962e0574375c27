import shutil
from dataclasses import replace

import keras
import numpy as np
import pytest

from papflow.imaging.transform import paper_transform
from papflow.networks.backbones import add_head, build
from papflow.networks.batches import TrainingData
from papflow.networks.device import KerasDevice
from papflow.networks.train import Trainer, set_precision
from papflow.networks.unet import build_unet
from papflow.specs.errors import PapflowError
from papflow.specs.params import HOME, read, validate
from papflow.specs.settings import NetworkSettings
from tests.helpers import slow, store_of, texture

PAPER = validate(read(HOME / "params.yaml")).methods["progressive"]


def network(name, **changes):
    return replace(NetworkSettings(str(name), False, None, [], ["max"], None), **changes)


def count(weights):
    return sum(int(np.prod(weight.shape)) for weight in weights)


@pytest.mark.parametrize(
    ("name", "size", "total", "trainable"),
    [
        ("vgg16", 128, 15_251_269, 7_612_933),
        pytest.param("vgg16", 1024, 15_251_269, 7_612_933, marks=slow),
        ("resnet152", 128, 60_486_533, 37_222_405),
        pytest.param("resnet152", 1024, 60_486_533, 37_222_405, marks=slow),
    ],
)
def test_the_papers_networks_have_its_counts_and_train(tmp_path, name, size, total, trainable):
    base, top = build(replace(PAPER.networks[name], pretrained=False), size)
    head = add_head(base.output_shape[1:], top, 5, 0.5)
    model = keras.Model(base.input, head(base.output))
    assert (count(model.weights), count(model.trainable_weights)) == (total, trainable)
    assert head.get_layer("features").output.shape == (None, 1024)

    frozen, first = base.get_weights(), top.get_weights()[0]
    images = store_of(tmp_path, [texture(seed, size=(size, size)) for seed in range(2)])
    settings = replace(PAPER.finetune, epochs=1, precision="float32")
    loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    task = TrainingData(
        images, np.arange(2), np.arange(2), np.arange(1), size, loss, paper_transform
    )
    Trainer(settings, 0, KerasDevice("CPU", "float32", 1), tmp_path, print).train(model, task)
    shutil.rmtree(tmp_path)  # the checkpoint is most of a gigabyte
    assert np.abs(top.get_weights()[0] - first).max() == pytest.approx(1e-4, rel=0.05)
    assert all(map(np.array_equal, frozen, base.get_weights(), strict=True))


@pytest.mark.parametrize(
    ("name", "module", "layer"),
    [("VGG16", "vgg16", "block1_conv1"), ("MobileNet", "mobilenet", "conv1")],
)
def test_each_application_gets_its_own_preprocessing(name, module, layer):
    base, _ = build(network(name, outputs=[layer]), 32)
    images = texture(0, (200, 120, 60), (32, 32))[None]
    prepared = getattr(keras.applications, module).preprocess_input(images.astype(np.float32))
    expected = base.get_layer("frozen")(prepared)
    assert np.asarray(base(images)) == pytest.approx(np.asarray(expected), abs=1e-3)


def test_a_local_preset_brings_its_weights_and_preprocessing(tiny_backbone):
    import keras_hub

    base, top = build(network(tiny_backbone, pretrained=True, freeze_through="pool1_pool"), 48)
    images = texture(0)[None]
    whole = keras_hub.models.Backbone.from_preset(str(tiny_backbone))(images / 64 - 2)
    assert np.asarray(top(base(images))) == pytest.approx(np.max(whole, axis=(1, 2)), abs=1e-4)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"freeze_through": "stack0_block0_ou"}, "Did you mean 'stack0_block0_out'"),
        ({"freeze_through": "stack0_block0_1_conv"}, "cannot be cut"),
        ({"freeze_through": "stack1_block0_out", "outputs": ["pool1_pool"]}, "cannot be cut"),
        ({"backbone": "NoSuchNet"}, "Cannot use the backbone 'NoSuchNet'"),
    ],
)
def test_wrong_backbone_settings(tiny_backbone, changes, cause):
    with pytest.raises(PapflowError, match=cause):
        build(network(tiny_backbone, **changes), 32)


def test_a_failed_download_is_an_error(monkeypatch):
    def refuse(*args, **kwargs):
        raise Exception("URL fetch failure")

    monkeypatch.setattr("keras.src.utils.file_utils.get_file", refuse)
    with pytest.raises(PapflowError, match="URL fetch failure"):
        build(network("VGG16", pretrained=True), 32)


@pytest.mark.parametrize("precision", ["float32", "mixed_bfloat16"])
def test_the_unet_treats_each_image_on_its_own(tiny_backbone, precision):
    model = build_unet(str(tiny_backbone), ["conv1_relu", "stack1_block0_out"], 32)
    set_precision(model, precision)
    images = np.stack([texture(seed, (60 * seed,) * 3, (32, 32)) for seed in range(3)])
    assert np.asarray(model(images))[:1] == pytest.approx(np.asarray(model(images[:1])), abs=1e-2)
