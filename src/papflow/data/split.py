"""Deal whole groups into folds, so that every class is in every fold in about equal shares."""

import numpy as np

from papflow.arrays import Ints

FEWEST_FOLDS = 3  # one each to train, validate and test


def deal(y: Ints, groups: Ints, folds: int, seed: int) -> Ints:
    """A fold for each row. Large groups of rare classes go first, where they are needed most."""
    y, groups = (np.unique(values, return_inverse=True)[1] for values in (y, groups))
    counts = np.zeros((groups.max() + 1, y.max() + 1))
    np.add.at(counts, (groups, y), 1)
    shares = counts / counts.sum(axis=0)
    rarity = (counts > 0) / (counts > 0).sum(axis=0)
    order = np.random.default_rng(seed).permutation(len(counts))
    order = order[np.argsort(-shares[order].max(axis=1), kind="stable")]
    order = order[np.argsort(-np.maximum(rarity[order].max(axis=1), 0.5 / folds), kind="stable")]
    held = np.zeros((folds, counts.shape[1]))
    fold_of = np.zeros(len(counts), int)
    for group in order:
        gaps_filled = (held == 0) @ rarity[group]
        best = np.lexsort([held.sum(axis=1), held @ shares[group], -gaps_filled])[0]
        held[best] += shares[group]
        fold_of[group] = best
    return fold_of[groups]


def split(y: Ints, groups: Ints, folds: int, seed: int, fewest: int = FEWEST_FOLDS) -> Ints | None:
    """Use as many of the folds as can each hold every class; None if that is too few."""
    classes = np.unique(y)
    most = min(folds, *(len(np.unique(groups[y == label])) for label in classes))
    for count in range(most, fewest - 1, -1):
        fold = deal(y, groups, count, seed)
        if len(set(zip(fold.tolist(), y.tolist(), strict=True))) == count * len(classes):
            return fold
    return None


def split_fixed(y: Ints, groups: Ints, parts: list[str], folds: int, seed: int) -> Ints | None:
    """The user's test rows are fold 0, which the first run tests on, and validation is fold 1."""
    part = np.array(parts)
    rest = (part != "test") & (part != "validation")
    if set(y[rest].tolist()) != set(y.tolist()):
        return None
    fold = np.where(part == "test", 0, np.where(part == "validation", 1, 2))
    if not (part == "validation").any():
        dealt = split(y[rest], groups[rest], folds - 1, seed, FEWEST_FOLDS - 1)
        if dealt is None:
            return None
        fold[rest] = dealt + 1
    return fold
