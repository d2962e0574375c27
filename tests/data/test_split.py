import numpy as np
import pytest

from papflow.data.partition import partition
from papflow.data.split import split


@pytest.mark.parametrize("seed", range(40))
def test_no_group_is_on_two_sides_and_every_class_is_on_all(seed):
    rng = np.random.default_rng(seed)
    classes, count = rng.integers(2, 6), rng.integers(25, 80)
    groups = np.repeat(np.arange(count), rng.integers(1, 30, count))
    mixed = rng.random(len(groups)) < rng.choice([0, 0.2])
    y = np.where(mixed, rng.integers(classes, size=len(groups)), groups % classes)
    fold = split(y, groups, 5, seed)
    tested = []
    for run in [*"01234", "final"]:
        sides = partition(fold, run)
        assert sorted(np.concatenate(sides)) == list(range(len(y)))
        assert sum(len(set(groups[rows])) for rows in sides) == count
        assert all(len(set(y[rows])) == classes for rows in sides if len(rows))
        tested += list(sides.test)
    assert sorted(tested) == list(range(len(y)))
    assert np.bincount(fold).max() < 1.5 * len(y) / 5


def test_single_images_are_dealt_three_one_one():
    y = np.repeat([0, 1], [50, 100])
    sides = partition(split(y, np.arange(150), 5, 0), "4")
    assert [np.bincount(y[rows]).tolist() for rows in sides] == [[30, 60], [10, 20], [10, 20]]


def test_the_seed_decides_the_deal():
    y, groups = np.arange(60) % 2, np.arange(60)
    assert (split(y, groups, 5, 1) == split(y, groups, 5, 1)).all()
    assert (split(y, groups, 5, 1) != split(y, groups, 5, 2)).any()


@pytest.mark.parametrize(("rare", "folds"), [(4, 4), (3, 3), (2, None)])
def test_a_class_with_few_groups_means_fewer_folds(rare, folds):
    groups = np.arange(20).repeat(3)
    fold = split((groups < rare).astype(int), groups, 5, 0)
    assert (None if fold is None else fold.max() + 1) == folds
