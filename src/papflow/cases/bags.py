"""A bounded sample of each case's cells, which stands for all of them while a model is fitted."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from papflow.io.arrays import Array, Bools, Floats, Ints

TOP, OTHERS = 128, 128  # cells of a case: the most suspicious, and some of the rest
NO_LABEL = -1
COMPONENTS, MOST_ROWS = 192, 20_000  # of the features' PCA, and the cells that it is fitted on
MEASURE_WEIGHT = 0.12  # each measure's spread, where all features together have 1


class Bags(NamedTuple):
    """A row for each case, filled up with cells of no mass."""

    x: Floats  # measures and features
    mass: Floats  # the share of its case that a cell stands for
    start: Floats  # how suspicious it looks before any fitting
    label: Ints  # its own grade, where a reader gave one

    @classmethod
    def stacked(cls, bags: Iterable[Bags], count: int, width: int) -> Bags:
        """From single cases, of which only one is in memory at a time."""
        columns: list[Array] = []
        for row, bag in enumerate(bags):
            columns = columns or [np.zeros((count, width, *c.shape[1:]), c.dtype) for c in bag]
            columns[-1][row] = NO_LABEL
            for column, values in zip(columns, bag, strict=True):
                column[row, : len(values)] = values
        return cls(*columns)

    def take(self, cases: Ints | Bools) -> Bags:
        return Bags._make(column[cases] for column in self)


def sample(scores: Floats, label: Ints) -> tuple[Ints, Floats]:
    """Rows and their mass. Labelled cells come first among the top, up to half of it."""
    count = len(scores)
    if count <= TOP + OTHERS:
        return np.arange(count), np.full(count, 1 / max(count, 1), np.float32)
    scores = scores.copy()
    scores[spread(np.flatnonzero(label != NO_LABEL), TOP // 2)] = np.inf
    order = np.argsort(-scores, kind="stable")
    mass = np.repeat([1, (count - TOP) / OTHERS], [TOP, OTHERS]) / count
    return np.r_[order[:TOP], spread(order[TOP:], OTHERS)], mass.astype(np.float32)


def spread(rows: Ints, most: int) -> Ints:
    count = min(most, len(rows))
    return rows.take(((np.arange(count) + 0.5) * len(rows) / max(count, 1)).astype(int))


class Projection(NamedTuple):
    """Standardises cells, and keeps their features' principal components."""

    mean: Floats
    matrix: Floats

    @classmethod
    def fit(cls, bags: Bags, cases: Bools, measures: int, used: int) -> Projection:
        """Of the first `measures` columns, only so many are `used`."""
        rows = np.flatnonzero((bags.mass > 0) & cases[:, None])
        x = bags.x.reshape(-1, bags.x.shape[2])[spread(rows, MOST_ROWS)].astype(np.float32)
        mean, sd = x.mean(axis=0), x.std(axis=0)
        # A unit that hardly ever fires must not be blown up into the loudest feature.
        sd = np.maximum(sd, max(0.05 * float(np.median(sd)), 1e-6))
        features = ((x - mean) / sd)[:, measures:]
        variances, axes = np.linalg.eigh(features.T @ features / len(x))
        axes = axes[:, -COMPONENTS:] / np.sqrt(max(variances[-COMPONENTS:].sum(), 1e-6))
        matrix = np.zeros((len(mean), used + axes.shape[1]), np.float32)
        matrix[:used, :used], matrix[measures:, used:] = MEASURE_WEIGHT * np.eye(used), axes
        return cls(mean, matrix / sd[:, None])

    def __call__(self, x: Floats) -> Floats:
        return np.asarray((x.astype(np.float32) - self.mean) @ self.matrix)

    def undone(self, weights: Floats, bias: Floats) -> tuple[Floats, Floats]:
        """The same linear model, for cells as they are stored."""
        weights = self.matrix @ weights
        return weights.astype(np.float32), (bias - self.mean @ weights).astype(np.float32)
