import cv2
import numpy as np
import pytest
import shapely

from papflow.imaging.fingerprint import fingerprints, known
from papflow.imaging.outline import DIRECTIONS, areas, outline
from papflow.io.images.read import read_image
from tests.helpers import save, texture


@pytest.mark.parametrize("seed", range(12))
def test_an_ellipse_in_its_cell_is_outlined_and_measured(seed):
    rng = np.random.default_rng(seed)
    long, angle, grey = rng.uniform(6, 17), rng.uniform(0, 180), int(rng.integers(40, 110))
    short = long * rng.uniform(0.7, 1)
    large = np.full((800, 800, 3), 230, np.uint8)
    cv2.circle(large, (400, 400), int(8 * (long + 12)), (180,) * 3, -1)
    cv2.ellipse(large, ((400, 400), (16 * long, 16 * short), angle), (grey,) * 3, -1)
    image = cv2.resize(large, (100, 100), interpolation=cv2.INTER_AREA)
    image = (image + rng.normal(0, 3, image.shape)).clip(0, 255).astype(np.uint8)
    radii, darkness = outline(image, 49.5 + rng.uniform(-1.5, 1.5, (1, 2)))
    assert areas(radii)[0] == pytest.approx(np.pi * long * short, rel=0.17)
    assert areas(radii)[0] == pytest.approx(shapely.Polygon(radii[0, :, None] * DIRECTIONS).area)
    assert darkness[0] == pytest.approx(np.log10(230 / grey), rel=0.17)


def test_outlines_agree_with_true_masks(real_data):
    errors = []
    for file in sorted(real_data.glob("herlev_native/*/*.jpg"))[::7]:
        image = read_image(file)
        mask = (read_image(file.with_name(f"{file.stem}-d.png")) == [0, 0, 255]).all(axis=2)
        zoom = 0.402 * image.shape[1] / mask.shape[1]
        centre = (np.argwhere(mask).mean(axis=0)[None, ::-1] + 0.5) * zoom - 0.5
        small = cv2.resize(image, None, fx=0.402, fy=0.402, interpolation=cv2.INTER_AREA)
        errors.append(areas(outline(small, centre).radii)[0] / (mask.sum() * zoom**2) - 1)
    assert np.median(np.abs(errors)) < 0.1


def test_a_picture_is_known_again_and_no_other(tmp_path):
    pictures = [texture(seed, size=(300, 400)) for seed in range(40)]
    seen = np.array([fingerprints(one)[0] for one in pictures[:20]])
    copies = [
        read_image(save(tmp_path / "a.jpg", cv2.resize(np.rot90(one, k)[::-1], (333, 290))))
        for k, one in enumerate(pictures)
    ]
    assert known([*map(fingerprints, copies)], seen).tolist() == [True] * 20 + [False] * 20
