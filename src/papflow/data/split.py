"""Deal whole groups into folds, so that every class is in every fold in about equal shares."""

import itertools
from typing import NamedTuple

import numpy as np

from papflow.io.arrays import Ints

FEWEST_FOLDS = 3  # one each to train, validate and test


class Earlier(NamedTuple):
    fold: Ints  # of each row; -1 for a new one
    folds: int


def deal(y: Ints, groups: Ints, folds: int, seed: int, earlier: Ints | None = None) -> Ints:
    """A fold for each row. Large groups of rare classes go first, where they are needed most.

    A group keeps its earlier fold or, if it now joins groups that had several, one of those.
    """
    y, groups = (np.unique(values, return_inverse=True)[1] for values in (y, groups))
    counts = np.zeros((groups.max() + 1, y.max() + 1))
    np.add.at(counts, (groups, y), 1)
    shares = counts / counts.sum(axis=0)
    rarity = (counts > 0) / (counts > 0).sum(axis=0)
    order = np.random.default_rng(seed).permutation(len(counts))
    order = order[np.argsort(-shares[order].max(axis=1), kind="stable")]
    order = order[np.argsort(-np.maximum(rarity[order].max(axis=1), 0.5 / folds), kind="stable")]
    had = np.zeros((len(counts), folds), bool)
    if earlier is not None:
        had[groups[earlier >= 0], earlier[earlier >= 0]] = True
    barred = had.any(axis=1, keepdims=True) & ~had
    order = order[np.argsort(-barred[order].sum(axis=1), kind="stable")]
    held = np.zeros((folds, counts.shape[1]))
    fold_of = np.zeros(len(counts), int)
    for group in order:
        gaps_filled = (held == 0) @ rarity[group]
        best = np.lexsort([held.sum(axis=1), held @ shares[group], -gaps_filled, barred[group]])[0]
        held[best] += shares[group]
        fold_of[group] = best
    return fold_of[groups]


def _fill_gaps(y: Ints, groups: Ints, fold: Ints, folds: int) -> Ints:
    """Give a fold that lacks a class the smallest group of it that another fold can spare."""
    fold = fold.copy()
    for label, needy in itertools.product(np.unique(y), range(folds)):
        if not (y[fold == needy] == label).any():
            for group in sorted(np.unique(groups[y == label]), key=np.bincount(groups).__getitem__):
                own = groups == group
                if set(y[own]) <= set(y[(fold == fold[own][0]) & ~own]):
                    fold[own] = needy
                    break
    return fold


def split(
    y: Ints,
    groups: Ints,
    folds: int,
    seed: int,
    earlier: Earlier | None = None,
    fewest: int = FEWEST_FOLDS,
) -> Ints | None:
    """Keep to the earlier folds as far as can be, or else use as many as can each hold every class.

    Gives None if that is too few.
    """
    classes = np.unique(y)

    def holds_every_class(fold: Ints, count: int) -> bool:
        return len(set(zip(fold.tolist(), y.tolist(), strict=True))) == count * len(classes)

    most = min(folds, *(len(np.unique(groups[y == label])) for label in classes))
    if earlier and (count := min(most, earlier.folds)) >= fewest:
        fold = deal(y, groups, count, seed, np.where(earlier.fold < count, earlier.fold, -1))
        if holds_every_class(fold := _fill_gaps(y, groups, fold, count), count):
            return fold
    for count in range(most, fewest - 1, -1):
        if holds_every_class(fold := deal(y, groups, count, seed), count):
            return fold
    return None


def split_fixed(
    y: Ints, groups: Ints, parts: list[str], folds: int, seed: int, earlier: Earlier | None = None
) -> Ints | None:
    """The user's test rows are fold 0, which the first run tests on, and validation is fold 1."""
    part = np.array(parts)
    rest = (part != "test") & (part != "validation")
    if set(y[rest].tolist()) != set(y.tolist()):
        return None
    fold = np.where(part == "test", 0, np.where(part == "validation", 1, 2))
    if not (part == "validation").any():
        before = earlier and Earlier(np.maximum(earlier.fold[rest] - 1, -1), earlier.folds - 1)
        dealt = split(y[rest], groups[rest], folds - 1, seed, before, FEWEST_FOLDS - 1)
        if dealt is None:
            return None
        fold[rest] = dealt + 1
    return fold
