"""The model of diagnoses, on made-up features whose abnormal cells are known."""

import numpy as np
import pytest
from scipy.special import logsumexp
from scipy.stats import norm
from sklearn.calibration import _sigmoid_calibration
from sklearn.metrics import roc_auc_score
from sklearn.metrics.pairwise import rbf_kernel

from papflow.cases.bags import NO_LABEL, sample
from papflow.cases.calibration import calibrate, thresholds
from papflow.cases.learn import Learner, Split, dealt, inner_folds
from papflow.screen.cells import sigmoid
from papflow.screen.diagnosis import (
    STARTER_LOGIT,
    TAIL,
    CaseHead,
    at_least,
    cell_logits,
    pooled,
    soft_top,
)

WIDTH = 12
NORMAL = norm.isf(TAIL)


class Case:
    """Feature 0 shows an abnormal cell, and 1 a high grade. The starter is also fooled by 2."""

    def __init__(self, rng, grade, cells=60, abnormal=3, shift=4):
        self.truth = np.r_[[grade] * abnormal, [0] * (cells - abnormal)]
        x = rng.normal(size=(cells, WIDTH))
        x[:, 0] += shift * (self.truth > 0)
        x[:, 1] += shift * (self.truth > 1)
        x[:, 2] += shift * (rng.random(cells) < 0.1)
        x[:, 3] += 3 * rng.normal()  # the stain
        self.stored, self.label = x.astype(np.float16), np.full(cells, NO_LABEL)
        self.measures = rng.normal(size=(cells, STARTER_LOGIT + 1)).astype(np.float32)
        self.measures[:, STARTER_LOGIT] += x[:, 0] + x[:, 2]

    def features(self, rows):
        return self.stored[rows]

    def logits(self, weights, bias):
        return cell_logits(self.measures, self.stored, weights, bias)


def cohort(seed, count=90, grades=3, **options):
    rng, y = np.random.default_rng(seed), np.arange(count) % grades
    return [Case(rng, grade, **options) for grade in y], y


def fit(cases, y, from_starter=True):
    """The later half is tested."""
    fold, test = np.arange(len(y)) // 6 % 2, np.arange(len(y)) >= len(y) // 2
    counts = np.array([len(one.label) for one in cases])
    learner = Learner(cases.__getitem__, counts, y, y.max(), from_starter, 1)
    split = Split(inner_folds(fold, ~test), ~test & (fold == 0), test)
    return learner.fit({"0": split}, 0.95, len)["0"], test


def cell_auc(cases, run):
    truth = np.concatenate([one.truth for one in cases[-len(run.logits) :]])
    return roc_auc_score(truth > 0, np.concatenate(run.logits))


@pytest.mark.parametrize("seed", range(3))
def test_it_finds_the_cells_and_the_grades_and_unlearns_false_flags(seed):
    cases, y = cohort(seed)
    run, test = fit(cases, y)
    assert cell_auc(cases, run) > 0.98
    assert (run.p.argmax(axis=1) == y[test]).mean() > 0.8
    assert run.p.sum(axis=1) == pytest.approx(1)
    normal = np.concatenate([own for own, g in zip(run.logits, y[test], strict=True) if not g])
    assert (sigmoid(normal) >= run.cell_threshold).mean() < 0.03  # the starter is fooled by 10%


def test_a_few_cells_in_thousands_decide_a_case_and_its_grade():
    cases, y = cohort(0, 60, cells=5000, abnormal=5, shift=5)
    run, test = fit(cases, y)
    assert roc_auc_score(y[test] > 0, -run.p[:, 0]) > 0.97
    assert (run.p.argmax(axis=1) == y[test]).mean() >= 0.9


def test_the_second_look_clears_look_alikes_that_no_plane_can():
    """Some normal cells show what abnormal ones do, with much more or much less of feature 4."""
    cases, y = cohort(0, 160, 2, shift=5)
    for one in cases:
        one.stored[3:5, 0] += 5
        one.stored[3:5, 4] += [5, -5]
        one.measures[3:5, STARTER_LOGIT] += 5
    run, truth = fit(cases, y)[0], np.tile([1, 1, 1, 0, 0], 40)
    first = [one.logits(*run.head.cells[:2])[:5, 0] for one in cases[81::2]]
    assert roc_auc_score(truth, np.ravel(first)) < 0.55
    assert roc_auc_score(truth, np.ravel([one[:5] for one in run.logits[1::2]])) > 0.65


def test_the_second_look_agrees_with_scikit_learn_and_survives_its_file(tmp_path):
    cases, y = cohort(0, 48)
    (head := fit(cases, y)[0].head).write(tmp_path / "head.npz")
    look, one = head.cells.second, cases[-1]
    x = (np.hstack([one.measures, one.stored]) - look.mean) @ look.matrix
    first = one.logits(head.cells.weights, head.cells.bias)
    gain = rbf_kernel(x, look.examples, gamma=1) @ look.votes + look.base
    first[:, 0] += gain * (first[:, 0] > look.least)
    ours = CaseHead.read(tmp_path / "head.npz").cells.logits(one.measures, one.stored)
    assert ours == pytest.approx(first, abs=1e-3)


def test_shuffled_diagnoses_score_at_chance():
    aucs = []
    for seed in range(8):
        cases, y = cohort(seed, 120, 2, cells=20)
        run, test = fit(cases, y := np.random.default_rng(seed).permutation(y))
        aucs.append(roc_auc_score(y[test], run.p[:, 1]))
    assert np.mean(aucs) == pytest.approx(0.5, abs=0.07)


@pytest.mark.parametrize("cells", [60, 400])
def test_nothing_of_a_test_case_reaches_the_model(cells):
    cases, y = cohort(0, 48, cells=cells)
    first = fit(cases, y)[0]
    others = cohort(1, 24, cells=cells + 300)[0]
    for one in others:
        one.label[:] = 2
    second = fit(cases[:24] + others, np.r_[y[:24], y[:24][::-1]])[0]
    for name, ours in first.head.arrays().items():
        assert ours == pytest.approx(second.head.arrays()[name], abs=5e-3), name
    assert first.cell_threshold == pytest.approx(second.cell_threshold, abs=1e-3)


def test_inner_folds_keep_groups_whole_and_spread_the_grades():
    group, y = np.arange(48) // 2 * 7, np.arange(48) // 2 % 3
    fold = dealt(group, y)
    assert (fold[::2] == fold[1::2]).all()
    assert np.bincount(3 * fold + y).tolist() == [4] * 12


def test_labels_of_a_few_cells_show_what_diagnoses_alone_do_not():
    cases, y = cohort(0, 36, 2, abnormal=1, shift=2)
    before = cell_auc(cases, fit(cases, y, False)[0])
    for one in cases:
        one.label[:3] = one.truth[:3]
    assert cell_auc(cases, fit(cases, y, False)[0]) > max(before + 0.05, 0.8)


@pytest.mark.parametrize("seed", range(5))
def test_more_cells_of_the_same_kinds_change_no_result(seed):
    logits = np.random.default_rng(seed).normal(0, 3, (200, 2)) + 2
    assert pooled(np.tile(logits, (50, 1)), NORMAL) == pytest.approx(
        pooled(logits, NORMAL), abs=1e-3
    )
    top = soft_top(logits[:, 0], np.full(200, 1 / 200), 0.7)[0]
    assert top == pytest.approx(0.7 * (logsumexp(logits[:, 0] / 0.7) - np.log(200)))


def test_only_credibly_abnormal_cells_give_the_grade():
    """Though the others' probabilities add up to far more, in a stain that is a little off."""
    noise = np.random.default_rng(0).normal([0.3, 3], [1, 0], (50_000, 2))
    assert pooled(np.vstack([[[8.0, -4]] * 5, noise]), NORMAL)[-1, 1] < -2


@pytest.mark.parametrize("count", [1, 256, 257, 50_000])
def test_a_sample_stands_for_all_cells_and_holds_the_top_and_the_labelled_ones(count):
    scores, label = np.random.default_rng(count).normal(size=count), np.full(count, NO_LABEL)
    label[scores.argmin()] = 0
    rows, mass = sample(scores, label)
    assert len(set(rows)) == len(rows) <= 256 and mass.sum() == pytest.approx(1)
    assert {scores.argmin(), *np.argsort(-scores)[:100]} <= set(rows)
    assert scores[rows] @ mass == pytest.approx(scores.mean(), abs=0.03)


@pytest.mark.parametrize("seed", range(3))
def test_calibration_agrees_with_scikit_learn(seed):
    y = np.arange(80) % 2
    scores = np.random.default_rng(seed).normal(5 + 2 * y, 2)
    slope, offset = calibrate(scores[:, None, None], y)
    expected = -np.array(_sigmoid_calibration(scores, y))
    assert [slope.item(), offset.item()] == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("seed", range(3))
def test_thresholds_keep_the_sensitivity_at_every_grade(seed):
    rng, y = np.random.default_rng(seed), np.arange(300) % 3
    p = np.array([rng.dirichlet(1 + 2 * np.eye(3)[grade]) for grade in y])
    for step, own in enumerate((at_least(p) >= thresholds(p, y, 0.95)).T):
        assert 0.95 <= own[y > step].mean() <= 0.98
