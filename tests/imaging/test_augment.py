import numpy as np
import pytest
from PIL import Image

from papflow.data.partition import balancing_copies, most_copies, partition, trainable
from papflow.imaging.augment import augmented, pipelines
from papflow.imaging.resize import resize
from papflow.imaging.transform import mask_transform, paper_transform
from papflow.io.store import Index, Store, StoreWriter
from papflow.networks.batches import TrainingData, training_batches
from tests.helpers import store_of, texture

IMAGE = texture(0, (200, 120, 60), (64, 64))


def augment(image, names, count, digest, seed):
    return np.stack([augmented(image, digest, copy + 1, names, seed) for copy in range(count)])


@pytest.mark.parametrize("seed", range(8))
def test_copies_depend_on_the_image_and_the_seed_alone(seed):
    names = list(pipelines())
    copies = augment(IMAGE, names, 10, "ab", seed)
    assert copies.shape == (10, 64, 64, 3)
    assert len({copy.tobytes() for copy in copies}) == 10
    assert (augment(IMAGE, names, 10, "cd", seed) != copies).any()
    assert (augment(IMAGE, names[::-1], 10, "ab", seed)[::-1] == copies).all()


@pytest.mark.parametrize("size", [32, 224, 512, 1024])
def test_resizing_agrees_with_pillow(size):
    field = texture(1, size=(1536, 2048))
    reference = np.asarray(Image.fromarray(field).resize((size, size), Image.Resampling.BOX))
    assert np.abs(resize(field, size) - reference.astype(int)).mean() < 1


def test_the_transform_keeps_to_the_papers_ranges():
    square = np.zeros((100, 100, 3), np.uint8)
    square[40:60, 40:60] = 100
    rng = np.random.default_rng(0)
    results = [paper_transform(square, 0, rng)[0][..., 0] for _ in range(300)]
    areas = [(one > (int(one.max()) + int(one.min())) / 2).sum() / 400 for one in results]
    assert 0.6 < min(areas) < 0.8 and 1.25 < max(areas) < 1.55  # 1.2 either way, on two axes
    peaks = [one.max() for one in results]
    assert 80 * 0.4 <= min(peaks) < 45 and 150 < max(peaks) <= 120 * 1.4


def test_a_mask_moves_with_its_image():
    mask = np.zeros((64, 64), np.uint8)
    mask[8:50, 20:60], mask[12:26, 40:54] = 1, 2
    rng = np.random.default_rng(0)
    for _ in range(20):
        image, moved = mask_transform(np.dstack([240 - 100 * mask] * 3), mask, rng)
        levels = [np.median(image[moved == k, 0]) for k in range(3)]
        assert (np.abs(image[..., :1] - levels).argmin(axis=2) == moved).mean() > 0.98


def test_batches_hold_the_versions_of_the_training_rows_and_no_others(tmp_path):
    ids, train = np.arange(10), np.array([1, 4, 5, 8])
    index = store_of(tmp_path, ids * 100).index.copies(np.full(10, 2))
    StoreWriter(tmp_path / "copies", index, "", [], tmp_path).fill(index.row * 100 + index.copy)
    images = Store(tmp_path / "store", tmp_path / "copies")
    items = np.flatnonzero(trainable(images.index, train, 0 * ids, None))
    batches = list(
        training_batches(TrainingData(images, ids, items, ids, 1, None, None), 4, 3, [0], 2)
    )
    values, samples = (np.concatenate(part) for part in zip(*batches, strict=True))
    assert sorted(values) == [row * 100 + copy for row in train for copy in range(3)]
    assert (values // 100 == samples).all()


def test_balancing_gives_the_papers_counts_from_training_rows_alone():
    y = np.repeat([0, 1, 2, 3, 3], [104, 72, 392, 47, 500])
    train = np.arange(615)
    copies = balancing_copies(y, train, 3)
    assert np.bincount(y[train], 1 + copies[train]).tolist() == [1144, 1152, 1176, 1175]
    sample, copy = np.divmod(np.arange(len(y) * 30), 30)
    kept = sample[trainable(Index(sample, sample, copy), train, y, 3)]
    assert np.bincount(y[kept]).tolist() == [1144, 1152, 1176, 1175]
    assert len({one.tobytes() for one in augment(IMAGE, ["affine"], 24, "ab", 0)}) == 24


@pytest.mark.parametrize("seed", range(5))
def test_every_run_finds_all_the_copies_that_its_own_rows_call_for(seed):
    rng = np.random.default_rng(seed)
    fold = np.repeat(np.arange(5), 60)
    y = np.concatenate([rng.permutation(60) < rng.integers(1, 30) for _ in range(5)]).astype(int)
    stored = most_copies(y, fold, 2)
    for run in [*"01234", "final"]:
        train = partition(fold, run).train
        assert (stored[train] >= balancing_copies(y, train, 2)[train]).all()


def test_batches_do_not_depend_on_threads(tmp_path):
    images, rows = store_of(tmp_path, [texture(seed) for seed in range(8)]), np.arange(8)
    task = TrainingData(images, rows, rows, rows, 48, None, paper_transform)
    one, four = ([x for x, _ in training_batches(task, 2, 4, [3], threads)] for threads in (1, 4))
    assert np.array_equal(one, four)
