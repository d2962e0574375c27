"""Metrics with 95% intervals that resample whole groups.

A resample is a weight for each group, and every metric is built from sums over groups, so all
resamples are scored at once. The first row of weights is the data as it is.
"""

import warnings
from collections.abc import Iterator

import numpy as np
from scipy.sparse import csr_array

from papflow.evaluate.predictions import Predictions
from papflow.evaluate.results import Estimate, Scores
from papflow.io.arrays import Array, Bools, Floats, Ints

RESAMPLES = 1000
BINS = 10
PER_CLASS = ["sensitivity", "specificity", "precision", "f1", "accuracy", "mcc", "auc"]


def confusion(y: Ints, predicted: Ints, classes: int) -> Ints:
    return np.bincount(y * classes + predicted, minlength=classes**2).reshape(classes, classes)


def confidence_bin(p: Floats) -> Ints:
    return np.asarray(np.minimum((p.max(axis=1) * BINS).astype(int), BINS - 1))


def score(tested: Predictions, seed: int) -> Scores:
    y, predicted, p = tested.y, tested.predicted, tested.p
    group = np.unique(tested.groups, return_inverse=True)[1]
    with np.errstate(invalid="ignore", divide="ignore"), warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)  # a resample may lack a class
        parts = [_measure(y, predicted, p, group, w) for w in _weights(int(group.max()) + 1, seed)]
        draws = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
        overall = {name: _estimate(values) for name, values in draws.items() if values.ndim == 1}
        overall["accuracy"] = _estimate(draws["accuracy"], group)
        per_class = []
        for k in range(p.shape[1]):
            among = {"sensitivity": y == k, "specificity": y != k, "precision": predicted == k}
            trials = {name: group[rows] for name, rows in among.items()} | {"accuracy": group}
            per_class.append(
                {
                    name: _estimate(draws[f"class_{name}"][:, k], trials.get(name))
                    for name in PER_CLASS
                }
            )
    return Scores(
        classes=tested.classes,
        count=len(y),
        groups=int(group.max()) + 1,
        class_groups=[len(np.unique(group[y == k])) for k in range(len(tested.classes))],
        confusion=confusion(y, predicted, len(tested.classes)).tolist(),
        overall=overall,
        per_class=per_class,
    )


def mean_with_interval(
    values: Floats, groups: Array, seed: int, counts: Ints | None = None
) -> list[Estimate]:
    """The mean of each column. `counts` says how many things each row stands for."""
    group = np.unique(groups, return_inverse=True)[1]
    counts = np.ones(len(group), int) if counts is None else counts
    sums = np.column_stack([np.bincount(group, column * counts) for column in values.T])
    sizes = np.bincount(group, counts)[:, None]
    draws = np.concatenate([(w @ sums) / (w @ sizes) for w in _weights(len(sizes), seed)])
    return [_estimate(column) for column in draws.T]


def cleared(scores: Floats, worse: Bools, kept: float, groups: Array, seed: int) -> Estimate:
    """The share of the other rows below the highest threshold that keeps so many `worse` ones."""
    if worse.all() or not worse.any():
        return Estimate(np.nan, np.nan, np.nan)
    group = np.unique(groups, return_inverse=True)[1]
    order = np.flatnonzero(worse)[np.argsort(-scores[worse], kind="stable")]
    draws = []
    for weights in (w[:, group] for w in _weights(int(group.max()) + 1, seed)):
        reached = weights[:, order].cumsum(axis=1)
        least = scores[order][(reached >= kept * reached[:, -1:] - 1e-9).argmax(axis=1)]
        others = weights[:, ~worse] * np.where(reached[:, -1:], 1, np.nan)
        with np.errstate(invalid="ignore"):
            draws.append((others * (scores[~worse] < least[:, None])).sum(1) / others.sum(1))
    return _estimate(np.concatenate(draws), group[~worse])


def _weights(groups: int, seed: int) -> Iterator[Floats]:
    rng = np.random.default_rng(seed)
    yield np.ones((1, groups))
    for _ in range(RESAMPLES // 250):
        yield rng.multinomial(groups, np.full(groups, 1 / groups), 250).astype(float)


def _estimate(draws: Floats, trials: Ints | None = None) -> Estimate:
    """`trials` gives the group of each row in the denominator, if the metric is a plain share."""
    value = float(draws[0])
    low, high = np.nanpercentile(draws[1:], [2.5, 97.5])
    if high - low > 1e-12:
        return Estimate(value, min(float(low), value), max(float(high), value))
    # Every resample agrees, as when nothing was wrong. That is no proof of perfection: use the
    # exact binomial bound with each group as one trial, or give no interval.
    if trials is None or value not in (0, 1):
        return Estimate(value, np.nan, np.nan)
    bound = 0.025 ** (1 / len(np.unique(trials)))
    return Estimate(value, bound, 1.0) if value else Estimate(value, 0.0, 1 - bound)


def _measure(y: Ints, predicted: Ints, p: Floats, group: Ints, weights: Floats) -> dict[str, Array]:
    classes = p.shape[1]

    def sums(values: Floats | Bools, cell: Ints, cells: int) -> Floats:
        table = csr_array((values.astype(float), (group, cell)), (weights.shape[1], cells))
        return np.asarray(weights @ table)

    def auc(k: int) -> Floats:
        rank = np.unique(p[:, k], return_inverse=True)[1]
        positive, negative = (sums(rows, rank, int(rank.max()) + 1) for rows in (y == k, y != k))
        wins = (positive * (negative.cumsum(axis=1) - negative / 2)).sum(axis=1)
        return np.asarray(wins / (positive.sum(axis=1) * negative.sum(axis=1)))

    matrix = sums(np.ones(len(y)), y * classes + predicted, classes**2).reshape(
        -1, classes, classes
    )
    hit, actual, called = matrix.diagonal(axis1=1, axis2=2), matrix.sum(axis=2), matrix.sum(axis=1)
    n = actual.sum(axis=1)
    others, passed = n[:, None] - actual, n[:, None] - actual - called + hit
    each = {
        "class_sensitivity": hit / actual,
        "class_specificity": passed / others,
        "class_precision": hit / called,
        "class_f1": 2 * hit / (actual + called),
        "class_accuracy": (hit + passed) / n[:, None],
        "class_mcc": (hit * n[:, None] - actual * called)
        / np.sqrt(actual * others * called * (n[:, None] - called)),
        "class_auc": np.column_stack([auc(k) for k in range(classes)]),
    }

    def macro(values: Floats) -> Floats:
        """Over the classes that occur or are predicted, where they have a value."""
        return np.asarray(np.nanmean(np.where(actual + called > 0, values, np.nan), axis=1))

    spread = (n**2 - (called**2).sum(axis=1)) * (n**2 - (actual**2).sum(axis=1))
    gap = sums((p.argmax(axis=1) == y) - p.max(axis=1), confidence_bin(p), BINS)
    return each | {
        "accuracy": hit.sum(axis=1) / n,
        "balanced_accuracy": macro(each["class_sensitivity"]),
        "macro_precision": macro(np.nan_to_num(each["class_precision"])),  # 0 if never predicted
        "macro_specificity": macro(each["class_specificity"]),
        "macro_f1": macro(each["class_f1"]),
        "mcc": np.nan_to_num((hit.sum(axis=1) * n - (actual * called).sum(axis=1)) / spread**0.5),
        "auc": macro(each["class_auc"]),
        "ece": np.abs(gap).sum(axis=1) / n,
    }
