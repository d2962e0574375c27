from pathlib import Path

import numpy as np
import onnx
import pytest

from papflow.errors import PapflowError
from papflow.inference.onnx_backbone import make_trunk
from papflow.inference.runtime import Stage
from tests.helpers import texture, write_onnx_backbone

GOOGLENET = Path(onnx.__file__).parent / "backend/test/data/light/light_inception_v1.onnx"
PIXELS = {"mean": [120, 110, 100], "sd": [50, 60, 70], "bgr": True}


def network(path, **changes):
    return {"backbone": str(path), "outputs": [], "pool": ["mean"], "pixels": PIXELS} | changes


def test_googlenet_is_cut_before_its_classifier():
    trunk = Stage(make_trunk(network(GOOGLENET), 224), 1)
    assert trunk(np.zeros((3, 224, 224, 3), np.uint8)).shape == (3, 1024)


@pytest.mark.parametrize("opset", [11, 18])
def test_preprocessing_and_pooling_by_hand(tmp_path, opset):
    kernel = write_onnx_backbone(tmp_path / "net.onnx", opset)
    images = np.stack([texture(seed, (200, 120, 60), (32, 32)) for seed in range(3)])
    maps = np.maximum(((images - PIXELS["mean"]) / PIXELS["sd"])[..., ::-1] @ kernel.T, 0)
    trunk = Stage(make_trunk(network(tmp_path / "net.onnx", pool=["mean", "max"]), 32), 1)
    expected = np.hstack([maps.mean(axis=(1, 2)), maps.max(axis=(1, 2))])
    assert trunk(images) == pytest.approx(expected, abs=1e-4)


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
        make_trunk(network(GOOGLENET) | changes, size)
