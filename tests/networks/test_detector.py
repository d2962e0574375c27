import cv2
import numpy as np
import pytest

from papflow.networks.detector import build_detector
from papflow.networks.detector_file import load_detector, write_detector
from papflow.runtime.network import CPU, Network
from papflow.screen.crops import FINE, Crops
from papflow.screen.fields import Field
from papflow.screen.pieces import pieces_of, spooled
from tests.helpers import save, texture, write_slide


def test_the_file_computes_what_keras_does_and_gives_the_weights_back(tmp_path):
    rng, model = np.random.default_rng(0), build_detector(3)
    model.set_weights([w + rng.normal(0, 0.03, w.shape) for w in model.get_weights()])
    write_detector(model, file := tmp_path / "detector.onnx")
    pixels = rng.integers(0, 200, (1, 48, 80, 3), np.uint8)
    pixels[0, 8:16, 16:24] = glass = [240, 220, 230]
    places, *others = (np.asarray(one) for one in model(1 - pixels / glass))
    expected = [1 / (1 + np.exp(-places)), *others]
    for ours, theirs in zip(Network(file, CPU).outputs(pixels), expected, strict=True):
        assert ours == pytest.approx(theirs, abs=1e-3)
    load_detector(other := build_detector(5), file)
    assert np.asarray(other(1 - pixels / glass)[0]) == pytest.approx(places, abs=1e-5)


@pytest.mark.parametrize("zoom", [0.6, 1, 2.6])
def test_a_crops_target_lies_on_its_nucleus(tmp_path, zoom):
    side = round(600 / zoom)
    image, point = np.full((side, side, 3), 240, np.uint8), (side // 2 + 7, side // 2 - 11)
    file = save(tmp_path / "a.png", cv2.circle(image, point, round(14 / zoom), (40, 40, 40), -1))
    field = Field(file, zoom, None, np.array([point], float), np.array([1]), np.array([0]), 0)
    crops = Crops(spooled(pieces_of(field, None), tmp_path / "pixels"), 2, 1)
    absorbed, (places, kinds, _) = crops.batch(60, [0])

    def centre(values, step):
        weights = np.maximum(values - values.max() / 2, 0)
        return (np.indices(values.shape) * weights).sum(
            axis=(1, 2)
        ) / weights.sum() * step + step / 2

    apart = [
        centre(crop.mean(axis=2), 1) - centre(target[..., 0], FINE)
        for crop, target in zip(absorbed, places, strict=True)
        if target[..., 1].any()
    ]
    assert np.median(np.abs(apart), axis=0).max() < 0.6  # some crops have clutter, or two nuclei
    assert kinds[..., 1].sum() > 0 and np.array_equal(absorbed, crops.batch(60, [0])[0])


def test_of_a_slide_only_what_lies_around_its_labels_is_kept(tmp_path):
    file = write_slide(tmp_path / "a.tif", texture(0, size=(768, 768)))
    points = np.array([[384.0, 100], [700, 700]])  # the first is on a border of tiles
    pieces = list(pieces_of(Field(file, 4, 1, points, np.array([0, 1]), np.arange(2), 0), None))
    assert {int(k) for piece in pieces for k in piece.classes} == {0, 1}
    assert all(max(piece.levels[0].shape) <= 516 for piece in pieces)
