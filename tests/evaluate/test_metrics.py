import itertools

import numpy as np
import pytest
from scipy.stats import binomtest
from sklearn import metrics
from sklearn.calibration import calibration_curve
from statsmodels.stats.proportion import proportion_confint

from papflow.classify.head import softmax
from papflow.evaluate.metrics import cleared, score
from papflow.evaluate.paired import compare, sign_flip_test
from papflow.evaluate.predictions import Predictions


def scores_of(y, called, p, groups, seed):
    return score(Predictions([*map(str, range(p.shape[1]))], 0, y, called, p, groups), seed)


def predictions(seed, classes, rows=200):
    rng = np.random.default_rng(seed)
    y = rng.integers(classes, size=rows)
    return y, softmax((rng.normal(size=(rows, classes)) + 1.5 * np.eye(classes)[y]).round())


@pytest.mark.parametrize(("seed", "classes"), list(itertools.product(range(3), [2, 3, 6])))
def test_metrics_agree_with_scikit_learn(seed, classes):
    y, p = predictions(seed, classes)
    called = p.argmax(axis=1)
    scores = scores_of(y, called, p, np.arange(len(y)) // 3, seed)
    overall, per_class = scores.overall, scores.per_class
    confidence = p.max(axis=1) + 1e-9  # our bins include their lower edge
    right, stated = calibration_curve(called == y, confidence, n_bins=10, strategy="uniform")
    counts = np.histogram(confidence, np.linspace(0, 1, 11))[0]
    expected = {
        "accuracy": metrics.accuracy_score(y, called),
        "balanced_accuracy": metrics.balanced_accuracy_score(y, called),
        "macro_precision": metrics.precision_score(y, called, average="macro"),
        "macro_f1": metrics.f1_score(y, called, average="macro"),
        "mcc": metrics.matthews_corrcoef(y, called),
        "auc": metrics.roc_auc_score(np.eye(classes)[y], p),
        "ece": np.average(np.abs(right - stated), weights=counts[counts > 0]),
    }
    assert {name: overall[name].value for name in expected} == pytest.approx(expected)
    for k, ours in enumerate(per_class):
        pair = y == k, called == k
        assert {name: estimate.value for name, estimate in ours.items()} == pytest.approx(
            {
                "sensitivity": metrics.recall_score(*pair),
                "specificity": metrics.recall_score(*pair, pos_label=False),
                "precision": metrics.precision_score(*pair),
                "f1": metrics.f1_score(*pair),
                "accuracy": metrics.accuracy_score(*pair),
                "mcc": metrics.matthews_corrcoef(*pair),
                "auc": metrics.roc_auc_score(y == k, p[:, k]),
            }
        )


@pytest.mark.filterwarnings("ignore:y_pred contains classes")
@pytest.mark.parametrize("seed", range(20))
def test_means_agree_with_scikit_learn_when_classes_are_absent(seed):
    rng = np.random.default_rng(seed)
    y, called = (rng.choice(rng.choice(5, 3, replace=False), 30) for _ in range(2))
    called = np.where(rng.random(30) < 0.8, y, called)
    overall = scores_of(y, called, np.eye(5)[called], np.arange(30), 0).overall
    options = {"average": "macro", "zero_division": 0}
    expected = {
        "macro_f1": metrics.f1_score(y, called, **options),
        "macro_precision": metrics.precision_score(y, called, **options),
        "balanced_accuracy": metrics.balanced_accuracy_score(y, called),
    }
    assert {name: overall[name].value for name in expected} == pytest.approx(expected)


def test_intervals_count_groups_not_images():
    y, p = predictions(0, 3, 400)
    called = p.argmax(axis=1)
    expected = proportion_confint((called == y).sum(), 400, method="wilson")
    tenfold = [values.repeat(10, axis=0) for values in (y, called, p, np.arange(400))]
    assert scores_of(*tenfold, 0).overall["accuracy"][1:] == pytest.approx(expected, abs=0.008)


def test_no_mistake_is_not_certainty():
    y = np.arange(120) % 2
    overall = scores_of(y, y, np.eye(2)[y], np.arange(120) // 10, 0).overall
    assert overall["accuracy"][1:] == pytest.approx(proportion_confint(12, 12, method="beta"))
    assert np.isnan(overall["macro_f1"].low)


def test_paired_tests_agree_when_images_are_independent():
    first, second = np.random.default_rng(0).random((2, 300)) < [[0.8], [0.73]]
    result = compare(first, second, np.arange(300), 0)
    wins, losses = int((first & ~second).sum()), int((second & ~first).sum())
    assert (result.only_first_right, result.only_second_right) == (wins, losses)
    assert result.p_mcnemar == pytest.approx(binomtest(wins, wins + losses).pvalue)
    assert result.p_grouped == pytest.approx(result.p_mcnemar, abs=0.01)


def test_the_grouped_test_matches_trying_every_swap():
    totals = np.array([30, 20, -5, 2, 2, 0])
    flipped = [abs(totals @ signs) for signs in itertools.product([1, -1], repeat=6)]
    expected = np.mean(np.array(flipped) >= totals.sum())
    assert sign_flip_test(totals, np.arange(6), 0) == pytest.approx(expected, abs=0.015)


@pytest.mark.parametrize("seed", range(5))
def test_the_cleared_share_is_the_specificity_at_that_point_of_the_roc_curve(seed):
    worse = np.arange(157) % 2 == 0
    scores = np.random.default_rng(seed).normal(2 * worse).round(1)
    false, true, _ = metrics.roc_curve(worse, scores, drop_intermediate=False)
    ours = cleared(scores, worse, 0.95, np.arange(157), 0)
    assert ours.value == pytest.approx(1 - false[true >= 0.95][0])
    assert ours.low < ours.value < ours.high
