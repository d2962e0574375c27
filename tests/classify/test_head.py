import numpy as np
import pytest
from sklearn.datasets import make_classification
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

from papflow.classify.discriminant import discriminants
from papflow.classify.fit import as_arrays, calibrate, fit_head
from papflow.classify.head import forest_votes, probabilities, project, scores, softmax
from papflow.classify.pca import fit_projection
from papflow.specs.settings import HeadSettings


def problem(classes, rows=300):
    x, y = make_classification(rows, 12, n_informative=6, n_classes=classes, random_state=0)
    return x.astype(np.float32), y


@pytest.mark.parametrize("classes", [2, 4])
def test_arrays_compute_what_scikit_learn_does(classes):
    x, y = problem(classes)
    forest, svm, logistic = (
        model.fit(x[:200], y[:200])
        for model in (RandomForestClassifier(25, random_state=0), LinearSVC(), LogisticRegression())
    )
    assert forest_votes(as_arrays("forest", forest), x) == pytest.approx(forest.predict_proba(x))
    assert (scores(as_arrays("svm", svm), "svm", x).argmax(axis=1) == svm.predict(x)).all()
    ours = softmax(scores(as_arrays("logistic", logistic), "logistic", x))
    assert ours == pytest.approx(logistic.predict_proba(x), abs=1e-5)


@pytest.mark.parametrize("rows", [10, 200])
def test_the_projection_is_scikit_learns(rows):
    x, _ = problem(3)
    scaler = StandardScaler().fit(x[:rows])
    expected = PCA(0.95).fit(scaler.transform(x[:rows])).transform(scaler.transform(x))
    assert project(fit_projection(x[:rows], 0.95, [12]), x) == pytest.approx(expected, abs=1e-3)


def test_each_network_can_have_a_pca_of_its_own():
    x, _ = problem(3)
    each = [PCA(0.9).fit_transform(StandardScaler().fit_transform(p)) for p in (x[:, :5], x[:, 5:])]
    assert project(fit_projection(x, 0.9, [5, 7]), x) == pytest.approx(np.hstack(each), abs=1e-3)


def test_calibration_recovers_the_true_temperature():
    rng = np.random.default_rng(0)
    true = rng.normal(0, 2, (5000, 3))
    y = (true + rng.gumbel(size=true.shape)).argmax(axis=1)
    assert calibrate(true / 4, y)[0] == pytest.approx(4, rel=0.05)


def test_a_few_right_answers_do_not_make_a_model_certain():
    raw, y = np.eye(2)[[0, 1] * 4], np.array([0, 1] * 4)
    assert softmax(raw * calibrate(raw, y)[0]).max() == pytest.approx(9 / 10, abs=1e-3)


def test_the_higher_mean_probability_wins_the_vote():
    x, y = problem(4, 600)
    settings = HeadSettings(["svm", "forest"], c=[0.01, 1], trees=30)
    head, _ = fit_head((x[:200], y[:200]), (x[200:300], y[200:300]), settings, 0, 1)
    p = probabilities(head, x[300:])
    assert (p["svm"].argmax(axis=1) != p["forest"].argmax(axis=1)).sum() > 20
    assert (p["vote"].argmax(axis=1) == (p["svm"] + p["forest"]).argmax(axis=1)).all()
    assert p["vote"].sum(axis=1) == pytest.approx(1)
    assert (p["vote"].argmax(axis=1) == y[300:]).mean() > 0.5


@pytest.mark.parametrize(("rows", "ridge"), [(8, 3.0), (200, 3.0), (200, 500.0), (5000, 3.0)])
def test_the_discriminant_is_scikit_learns_with_a_ridge(rows, ridge):
    x, y = problem(4, 5000)[0], np.arange(5000) % 4

    class Ridged:
        def fit(self, part):
            self.covariance_ = np.cov(part.T, bias=True) + ridge / rows * np.eye(12)

    reference = LinearDiscriminantAnalysis("lsqr", covariance_estimator=Ridged())
    expected = reference.fit(x[:rows].astype(float), y[:rows]).predict_proba(x)
    ((weights, bias),) = discriminants(x[:rows], y[:rows], [ridge])
    assert softmax(x @ weights.T + bias) == pytest.approx(expected, abs=1e-4)


def test_validation_rows_are_scored_before_the_head_is_refitted_on_them():
    x, y = np.random.default_rng(0).normal(size=(200, 500)), np.arange(200) % 2
    settings = HeadSettings(["discriminant"], c=[1], trees=1)
    head, held_out = fit_head((x[:100], y[:100]), (x[100:], y[100:]), settings, 0, 1)
    assert (held_out.argmax(axis=1) == y[100:]).mean() < 0.65
    assert (scores(head, "discriminant", x[100:]).argmax(axis=1) == y[100:]).mean() > 0.8
