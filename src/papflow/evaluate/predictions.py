"""Predictions, and the same seen as normal or abnormal."""

from dataclasses import dataclass

import numpy as np

from papflow.io.arrays import Array, Floats, Ints

BINARY = ["normal", "abnormal"]


@dataclass
class Predictions:
    """Classes are ordered: the `normal` normal ones first, then from mild to severe."""

    classes: list[str]
    normal: int
    y: Ints
    predicted: Ints
    p: Floats
    groups: Array

    @property
    def graded(self) -> bool:
        return 0 < self.normal < len(self.classes)


def normal_or_not(tested: Predictions, truly_abnormal: Array | None = None) -> Predictions:
    """An image counts as flagged when its predicted class is abnormal, as a user would read it."""
    y = tested.y >= tested.normal if truly_abnormal is None else truly_abnormal
    flagged = tested.predicted >= tested.normal
    p = np.add.reduceat(tested.p, [0, tested.normal], axis=1)
    return Predictions(BINARY, 1, y.astype(int), flagged.astype(int), p, tested.groups)
