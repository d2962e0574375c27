import numpy as np
import openslide
import pytest
import tifffile

from papflow.imaging.resize import scale_to
from papflow.imaging.windows import around, window
from papflow.io.images.read import open_scan
from tests.helpers import save, texture, write_slide

IMAGE = texture(0, size=(600, 800))


@pytest.mark.parametrize("seed", range(5))
def test_a_window_is_a_cut_of_the_mirrored_image_in_a_field_and_a_slide_alike(tmp_path, seed):
    x, y = np.random.default_rng(seed).choice([-18, 0, 211, 570], 2).tolist()
    expected = np.pad(IMAGE, [(99, 99), (99, 99), (0, 0)], "symmetric")[y + 99 :, x + 99 :][
        :40, :64
    ]
    for file in (save(tmp_path / "a.png", IMAGE), write_slide(tmp_path / "a.tif", IMAGE)):
        assert (window(open_scan(file), 1, x, y, 64, 40) == expected).all()


@pytest.mark.parametrize("zoom", [0.2, 0.5, 1.7])
def test_a_zoomed_window_shows_the_same_place(tmp_path, zoom):
    scaled = scale_to(IMAGE, round(800 * zoom), round(600 * zoom)).astype(int)
    left, top = round(400 * zoom) - 24, round(300 * zoom) - 24
    seen = around(open_scan(write_slide(tmp_path / "a.tif", IMAGE)), zoom, 400, 300, 48)
    assert np.abs(seen - scaled[top : top + 48, left : left + 48]).mean() < 1.5


def test_only_a_believable_scale_is_taken_from_a_slide(tmp_path):
    scales = [open_scan(write_slide(tmp_path / f"{m}.tif", IMAGE, m)).mpp for m in (0.5, 352, None)]
    assert scales == [0.5, None, None]
    assert not open_scan(save(tmp_path / "plain.tif", IMAGE)).is_slide


def test_a_real_aperio_slide(real_data):
    (file,) = real_data.glob("slides/*.svs")
    scan, reference = open_scan(file), openslide.OpenSlide(file)
    assert (scan.width, scan.height, scan.mpp) == (2220, 2967, pytest.approx(0.499))
    expected = reference.read_region((900, 1200), 0, (64, 64)).convert("RGB")
    assert (window(scan, 1, 900, 1200, 64, 64) == expected).all()


def test_a_region_exported_from_a_slide_keeps_its_scale(tmp_path):
    file = tmp_path / "a.tif"
    tifffile.imwrite(
        file, IMAGE, tile=(256, 256), resolution=(2e4, 2e4), resolutionunit="CENTIMETER"
    )
    assert (open_scan(file).is_slide, open_scan(file).mpp) == (False, 0.5)
