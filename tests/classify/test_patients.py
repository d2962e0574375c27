import numpy as np
import pytest

from papflow.classify.patients import deciding_share, pool_images


@pytest.mark.parametrize("seed", range(10))
def test_more_images_of_the_same_kinds_change_no_result(seed):
    rng = np.random.default_rng(seed)
    p, share = rng.dirichlet(np.ones(5), rng.integers(4, 20)), rng.uniform(0.25, 0.5)
    pooled = pool_images(p, 2, share)
    assert len(pooled) == 4 and pooled.sum() == pytest.approx(1)
    assert pool_images(np.tile(p, (7, 1)), 2, share) == pytest.approx(pooled)
    assert pool_images(p[:1], 2, share) == pytest.approx([p[0, :2].sum(), *p[0, 2:]])


@pytest.mark.parametrize("count", [10, 100, 1000])
def test_a_tenth_of_images_called_too_high_does_not_raise_the_grade(count):
    called = np.where(np.arange(count) % 10, 1, 2)
    assert pool_images(0.85 * np.eye(3)[called] + 0.05, 1, 0.25).argmax() == 1


def test_with_inherited_labels_more_images_bring_no_more_false_alarms():
    rng, alarms = np.random.default_rng(0), []
    for count in (1, 2, 3, 5, 20):
        patients = np.where(rng.random((500, count)) < 0.1, 0.9, 0.03)
        alarms += [np.mean([pool_images(np.c_[1 - p, p], 1, 1).argmax() for p in patients])]
    assert max(alarms[1:]) < alarms[0] / 2


def test_where_few_images_show_a_patients_grade_few_decide():
    case = np.arange(200) // 20
    rare, inherited = (np.arange(200) % 20 == 0) * (case % 2), case % 2
    assert deciding_share(rare, case) == pytest.approx(0.05)
    assert deciding_share(inherited, case) == 1
    assert pool_images(np.eye(2)[rare[20:40]], 1, 0.05) == pytest.approx([0, 1])


def test_with_no_grades_a_patient_is_the_mean_of_her_images():
    assert pool_images(np.eye(3)[[0, 0, 2, 1]], 3, 0.25) == pytest.approx([0.5, 0.25, 0.25])
