"""The nuclei that were found, as columns."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from papflow.classify.refusal import REASONS
from papflow.imaging.outline import RAYS
from papflow.io.arrays import Bools, Floats, Ints

STATUSES = ["ok", *REASONS, "not epithelial", "scale in doubt"]
OK, BLURRED, NOT_EPITHELIAL, OFF_SCALE = map(
    STATUSES.index, ["ok", "blurred", "not epithelial", "scale in doubt"]
)
APART = 14  # px after the zoom; two peaks that are closer are one nucleus
SUREST = 40  # no logit is larger


class Cells(NamedTuple):
    points: Ints  # x and y in the scan's own pixels
    peak: Floats
    status: Ints
    plane: Ints
    logit: Floats  # of being abnormal
    shares: Floats  # each class's part of the normal classes' probability, or of the others'
    radii: Floats  # of its outline, in pixels after the zoom
    darkness: Floats
    features: Floats  # a frozen network's, or no columns

    @classmethod
    def none(cls, classes: int, features: int = 0) -> Cells:
        whole, real = np.empty(0, np.int32), np.empty(0, np.float32)
        shares, radii = real.reshape(0, classes), real.reshape(0, RAYS)
        vectors = np.empty((0, features), np.float16)
        return cls(whole.reshape(0, 2), real, whole, whole, real, shares, radii, real, vectors)

    @classmethod
    def joined(cls, parts: Iterable[Cells]) -> Cells:
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def take(self, rows: Ints | Bools) -> Cells:
        return Cells._make(column[rows] for column in self)

    @property
    def p_abnormal(self) -> Floats:
        return sigmoid(self.logit)

    def p(self, normal: int) -> Floats:
        """Of each class."""
        side = np.where(np.arange(self.shares.shape[1]) < normal, -1, 1)
        return self.shares * sigmoid(self.logit[:, None] * side)


def sigmoid(logits: Floats) -> Floats:
    return np.asarray(np.exp(-np.logaddexp(0, -logits.astype(float))))


def sides_of(p: Floats, normal: int) -> tuple[Floats, Floats]:
    """From the classes' probabilities to the logit of being abnormal, and their shares."""
    parts = np.split(np.maximum(p.astype(float), np.exp(-SUREST)), [normal], axis=1)
    totals = [part.sum(axis=1, keepdims=True) for part in parts]
    shares = np.hstack([part / total for part, total in zip(parts, totals, strict=True)])
    return np.log(totals[1] / totals[0])[:, 0], shares


def distinct(points: Floats, scores: Floats) -> Ints:
    """Keep the best of peaks that lie together, as when two tiles see one nucleus."""
    kept: dict[complex, list[complex]] = {}
    around = [complex(a, b) for a in (-1, 0, 1) for b in (-1, 0, 1)]
    spots, squares = (points @ [1, 1j]).tolist(), (points // APART @ [1, 1j]).tolist()
    best = []
    for i in np.argsort(-scores, kind="stable").tolist():
        near = [other for step in around for other in kept.get(squares[i] + step, ())]
        if all(abs(spots[i] - other) >= APART for other in near):
            kept.setdefault(squares[i], []).append(spots[i])
            best.append(i)
    return np.array(sorted(best), int)
