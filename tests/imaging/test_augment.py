import numpy as np
import pytest
from PIL import Image

from papflow.imaging.augment import augment, pipelines
from papflow.imaging.batches import Versions, training_batches, write_array
from papflow.imaging.resize import resize
from papflow.imaging.transform import random_transform
from tests.helpers import texture

IMAGE = texture(0, (200, 120, 60), (64, 64))


@pytest.mark.parametrize("seed", range(8))
def test_copies_depend_on_the_image_and_the_seed_alone(seed):
    names = list(pipelines())
    copies = augment(IMAGE, names, "ab", seed)
    assert copies.shape == (10, 64, 64, 3)
    assert len({copy.tobytes() for copy in copies}) == 10
    assert (augment(IMAGE, names, "cd", seed) != copies).any()
    assert (augment(IMAGE, names[::-1], "ab", seed)[::-1] == copies).all()


@pytest.mark.parametrize("size", [32, 224, 1024])
def test_resizing_agrees_with_pillow(size):
    field = texture(1, size=(1536, 2048))
    reference = np.asarray(Image.fromarray(field).resize((size, size), Image.Resampling.BOX))
    assert np.abs(resize(field, size) - reference.astype(int)).mean() < 1


def test_the_transform_keeps_to_the_papers_ranges():
    square = np.zeros((100, 100, 3), np.uint8)
    square[40:60, 40:60] = 100
    rng = np.random.default_rng(0)
    results = [random_transform(square, rng)[..., 0] for _ in range(300)]
    areas = [(one > (int(one.max()) + int(one.min())) / 2).sum() / 400 for one in results]
    assert 0.6 < min(areas) < 0.8 and 1.25 < max(areas) < 1.55  # 1.2 either way, on two axes
    peaks = [one.max() for one in results]
    assert 80 * 0.4 <= min(peaks) < 45 and 150 < max(peaks) <= 120 * 1.4


def test_batches_hold_the_versions_of_the_given_rows_and_no_others():
    ids = np.arange(10)
    source = Versions(ids * 100, ids[:, None] * 100 + np.array([1, 2]))
    rows = np.array([1, 4, 5, 8])
    batches = list(training_batches(source, source.items(rows), 4, 3, [0], False, 2))
    samples, values = (np.concatenate(part) for part in zip(*batches, strict=True))
    assert sorted(values) == [row * 100 + copy for row in rows for copy in range(3)]
    assert (values // 100 == samples).all()


def test_batches_do_not_depend_on_threads(tmp_path):
    write_array(tmp_path / "a.npy", (8, 48, 48, 3), (texture(seed) for seed in range(8)))
    source = Versions.open(tmp_path / "a.npy", None)
    assert (source.originals[7] == texture(7)).all()
    one, four = (
        [x for _, x in training_batches(source, source.items(np.arange(8)), 2, 4, [3], True, n)]
        for n in (1, 4)
    )
    assert np.array_equal(one, four)
