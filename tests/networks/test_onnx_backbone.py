from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
import pytest

from papflow.networks.convnext import load_convnext
from papflow.networks.onnx_backbone import make_base
from papflow.runtime.network import CPU, Network, through, turned
from papflow.specs.errors import PapflowError
from papflow.specs.settings import NetworkSettings, PixelScaling
from tests.helpers import texture, write_onnx_backbone, write_tiny_convnext

GOOGLENET = Path(onnx.__file__).parent / "backend/test/data/light/light_inception_v1.onnx"
PIXELS = PixelScaling([120, 110, 100], [50, 60, 70], bgr=True)


def network(path, **changes):
    return replace(NetworkSettings(str(path), True, None, [], ["mean"], PIXELS), **changes)


def test_googlenet_is_cut_before_its_classifier():
    base = Network(make_base(network(GOOGLENET), 224), CPU)
    assert base(np.zeros((3, 224, 224, 3), np.uint8)).shape == (3, 1024)


@pytest.mark.parametrize("opset", [11, 18])
def test_preprocessing_and_pooling_by_hand(tmp_path, opset):
    kernel = write_onnx_backbone(tmp_path / "net.onnx", opset)
    images = np.stack([texture(seed, (200, 120, 60), (32, 32)) for seed in range(3)])
    maps = np.maximum(((images - PIXELS.mean) / PIXELS.sd)[..., ::-1] @ kernel.T, 0)
    base = Network(make_base(network(tmp_path / "net.onnx", pool=["mean", "max"]), 32), CPU)
    expected = np.hstack([maps.mean(axis=(1, 2)), maps.max(axis=(1, 2))])
    assert base(images) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(
    ("changes", "size", "cause"),
    [
        ({}, 128, r"Set sizes to \[224\]"),
        ({"outputs": ["nothing"]}, 224, "no tensor 'nothing'"),
        ({"backbone": "missing.onnx"}, 224, "Cannot use the backbone 'missing.onnx'"),
    ],
)
def test_wrong_settings(changes, size, cause):
    with pytest.raises(PapflowError, match=cause):
        make_base(network(GOOGLENET, **changes), size)


@pytest.mark.parametrize("opset", [11, 18])
def test_spread_centre_and_nucleus_by_hand(tmp_path, opset):
    kernel = write_onnx_backbone(tmp_path / "net.onnx", opset)
    image = texture(0, (200, 120, 60), (32, 32))
    maps = np.maximum(((image - PIXELS.mean) / PIXELS.sd)[..., ::-1] @ kernel.T, 0)
    maps, grey = maps.reshape(-1, 6), (image @ [0.299, 0.587, 0.114]).ravel()
    far = (((np.indices((32, 32)) - 15.5) / 32) ** 2).sum(axis=0).ravel()
    dark = (grey.mean() - grey) / (grey.std() + 1)
    weights = [np.exp(-far / 2 / 0.15**2), np.exp(2 * dark - far / 2 / 0.2**2)]
    expected = np.hstack([maps.std(axis=0), *(np.average(maps, 0, w) for w in weights)])
    pools = ["spread", "centre", "nucleus"]
    base = Network(make_base(network(tmp_path / "net.onnx", pool=pools), 32), CPU)
    assert base(image[None])[0] == pytest.approx(expected, abs=1e-4)


def test_convnext_computes_what_keras_does(tmp_path):
    import keras
    from keras.src.applications.convnext import ConvNeXt

    depths, widths, path = (2, 1, 1, 1), (8, 16, 8, 8), tmp_path / "model.safetensors"
    weights = write_tiny_convnext(path, depths, widths).values()
    options = {"include_top": False, "include_preprocessing": False, "input_shape": (64, 96, 3)}
    whole = ConvNeXt(depths, widths, name="convnext", **options)
    reference = keras.Model(whole.input, whole.layers[-1].input)
    reference.set_weights([w.transpose(2, 3, 1, 0) if w.ndim == 4 else w.T for w in weights])
    images = texture(0, (200, 120, 60), (64, 96))[None]
    expected = reference(images := (images - PIXELS.mean) / PIXELS.sd)
    ours = Network(load_convnext(path).SerializeToString(), CPU)(images)
    assert ours == pytest.approx(keras.ops.convert_to_numpy(expected), abs=2e-3)


def test_eight_views_make_features_blind_to_flips_and_turns(tmp_path):
    write_tiny_convnext(path := tmp_path / "model.safetensors")
    pools = ["mean", "max", "spread", "centre", "nucleus"]
    base = Network(make_base(network(path, pool=pools, outputs=["stages.1.blocks.0"]), 64), CPU)
    images = np.concatenate([turned(texture(0, size=(64, 64))[None], view) for view in range(8)])
    assert len({image.tobytes() for image in images}) == 8
    one, eight = (through([base], images, views) for views in (1, 8))
    assert np.ptp(eight, axis=0).max() < 1e-4 < 0.01 < np.ptp(one, axis=0).max()
