import numpy as np
import pytest
from scipy import ndimage
from skimage import segmentation

from papflow.data.demo import CLASSES, draw_cell
from papflow.evaluate.overlap import FIGURES, overlap
from papflow.imaging.contour import chan_vese
from papflow.imaging.prepare import enhance, keep_cells
from papflow.io.images.masks import read_mask
from papflow.io.images.read import read_image
from papflow.segment.scheme import segment_cell
from tests.helpers import texture

DICE = [FIGURES.index("nucleus_dice"), FIGURES.index("cell_dice")]


def cells(count):
    rng = np.random.default_rng(5)
    return [draw_cell(list(CLASSES)[k % 3], np.ones(3), rng) for k in range(count)]


def test_loosely_cropped_synthetic_cells():
    dice = [overlap(segment_cell(image), mask)[DICE] for image, mask in cells(15)]
    assert (np.mean(dice, axis=0) > 0.9).all()


def test_real_cells(real_data):
    files = sorted(real_data.glob("herlev/*/*.jpg"))[1::6]
    dice = [
        overlap(segment_cell(read_image(f)), read_mask(f.with_name(f"{f.stem}-d.png"), f))[DICE]
        for f in files
    ]
    assert (np.mean(dice, axis=0) > [0.87, 0.86]).all()


@pytest.mark.parametrize("seed", range(25))
def test_any_image_gives_one_cell_at_most_and_always_the_same(seed):
    rng = np.random.default_rng(seed)
    shape = rng.choice([1, 3, 5, 17, 90, 300], 2)
    image = rng.integers(0, rng.choice([1, 3, 256]), (*shape, 3), np.uint8)
    image = texture(seed, size=(90, 120)) if seed % 5 == 0 else image
    mask = segment_cell(image)
    assert mask.shape == image.shape[:2] and mask.max() <= 2
    assert max(ndimage.label(part, np.ones((3, 3)))[1] for part in (mask > 0, mask == 2)) <= 1
    assert (segment_cell(image) == mask).all()


def test_overlap_by_hand():
    truth, mask = np.array([[0, 1, 1, 2, 2, 2]]), np.array([[1, 1, 2, 2, 2, 0]])
    assert overlap(mask, truth) == pytest.approx([2 / 3] * 3 + [1 / 2] * 3 + [4 / 5] * 3)
    assert overlap(0 * mask, truth).tolist() == [0] * 9


def test_the_contour_agrees_with_scikit_images_level_set():
    grey = np.hstack([image for image, _ in cells(2)]).mean(axis=2)
    grey += np.random.default_rng(0).normal(0, 8, grey.shape)
    theirs = segmentation.chan_vese(grey, tol=1e-5, max_num_iter=2000)
    theirs = theirs if grey[theirs].mean() < grey.mean() else ~theirs
    ours = chan_vese(grey)
    assert 2 * (ours & theirs).sum() / (ours.sum() + theirs.sum()) > 0.95


def test_the_contour_keeps_cells_and_blanks_glass():
    image = np.full((700, 900, 3), 230, np.uint8)
    assert (keep_cells(image) == 230).all()
    image[100:400, 200:500], image[600:603, 50:53] = 120, 200
    kept = keep_cells(image)
    assert (kept[105:395, 205:495] == 120).all() and (kept[410:] == 230).all()


def test_enhancement_is_the_mean_filter_minus_its_laplacian():
    image = texture(0, size=(60, 60))
    mean = ndimage.uniform_filter(image[..., 0].astype(float), 6)
    expected = mean - ndimage.laplace(mean)
    assert enhance(image)[5:-5, 5:-5, 0] == pytest.approx(expected[5:-5, 5:-5], abs=0.51)
