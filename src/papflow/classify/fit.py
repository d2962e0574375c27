"""Fit, tune and calibrate a head. It is given training and validation rows, and nothing else."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax

from papflow.classify.discriminant import discriminants
from papflow.classify.head import pool, scores, softmax
from papflow.io.arrays import Array, Floats, Ints
from papflow.specs.settings import HeadSettings

Rows = tuple[Floats, Ints]


def fit_head(
    training: Rows, validation: Rows, settings: HeadSettings, seed: int, threads: int
) -> tuple[dict[str, Array], Floats]:
    """Choose C and calibrate on the validation rows, then refit on both sets of rows.

    Also gives the validation rows' probabilities from before the refit, when they were still new.
    """
    both = (
        np.concatenate([training[0], validation[0]]),
        np.concatenate([training[1], validation[1]]),
    )
    head: dict[str, Array] = {}
    held_out = []
    for kind in settings.heads:
        fit = partial(_fitted, kind, trees=settings.trees, seed=seed, threads=threads)
        trials, cs = [], settings.c if kind != "forest" else [1.0]
        for c, arrays in zip(cs, fit(training, cs), strict=True):
            raw = scores(arrays, kind, validation[0])
            sharpness, loss = calibrate(raw, validation[1])
            trials.append((loss, sharpness, raw, c))
        _, sharpness, raw, c = min(trials, key=lambda trial: trial[0])
        head |= next(fit(both, [c])) | {f"{kind}_sharpness": np.array(sharpness)}
        held_out.append(softmax(raw * sharpness))
    sharpness = calibrate(pool(held_out), validation[1])[0]
    return head | {"vote_sharpness": np.array(sharpness)}, softmax(pool(held_out) * sharpness)


def _fitted(
    kind: str, rows: Rows, cs: list[float], trees: int, seed: int, threads: int
) -> Iterator[dict[str, Array]]:
    if kind == "discriminant":
        for weights, bias in discriminants(*rows, [1 / c for c in cs]):
            yield {f"{kind}_weights": weights, f"{kind}_bias": bias}
        return
    from sklearn.ensemble import RandomForestClassifier  # slow to import
    from sklearn.linear_model import LogisticRegression
    from sklearn.svm import LinearSVC

    # Balanced weights, or a rare abnormal class would be cheapest to ignore.
    shared = {"class_weight": "balanced", "random_state": seed}
    for c in cs:
        if kind == "forest":
            estimator = RandomForestClassifier(trees, n_jobs=threads, **shared)
        elif kind == "svm":
            estimator = LinearSVC(C=c, dual=False, tol=1e-3, **shared)
        else:
            estimator = LogisticRegression(alpha=1 / c, tol=1e-3, max_iter=500, **shared)
        yield as_arrays(kind, estimator.fit(*rows))


def calibrate(raw: Floats, y: Ints) -> tuple[float, float]:
    """Temperature scaling: the factor on the scores with the least log loss, and that loss.

    As in Platt's method the targets stop short of 0 and 1, or a few validation rows that all
    happen to be right would make the model certain of everything.
    """
    doubt = 1 / (len(y) + 2)
    targets = np.full(raw.shape, doubt / (raw.shape[1] - 1))
    targets[np.arange(len(y)), y] = 1 - doubt

    def loss(log_factor: float) -> float:
        return float(-(targets * log_softmax(raw * np.exp(log_factor), axis=1)).sum() / len(y))

    best = minimize_scalar(loss, bounds=(-5, 7), method="bounded")
    return float(np.exp(best.x)), float(best.fun)


def as_arrays(kind: str, estimator: Any) -> dict[str, Array]:
    if kind == "forest":
        return _forest_arrays([tree.tree_ for tree in estimator.estimators_])
    weights, bias = estimator.coef_, estimator.intercept_
    if len(weights) == 1:  # scikit-learn keeps one score for two classes
        weights, bias = np.vstack([-weights, weights]) / 2, np.hstack([-bias, bias]) / 2
    return {f"{kind}_weights": weights, f"{kind}_bias": bias}


def _forest_arrays(trees: list[Any]) -> dict[str, Array]:
    roots = np.cumsum([0, *(tree.node_count for tree in trees[:-1])])
    children = []
    for tree, root in zip(trees, roots, strict=True):
        pairs = np.column_stack([tree.children_left, tree.children_right])
        children.append(root + np.where(pairs < 0, np.arange(tree.node_count)[:, None], pairs))
    return {
        "forest_roots": roots.astype(np.int32),
        "forest_children": np.concatenate(children).astype(np.int32),
        "forest_feature": np.concatenate([t.feature for t in trees]).clip(0).astype(np.int32),
        "forest_threshold": np.concatenate([tree.threshold for tree in trees]),
        "forest_shares": np.concatenate([tree.value[:, 0] for tree in trees]).astype(np.float32),
    }
