"""The same predictions seen as normal or abnormal, and patient by patient."""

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


def by_patient(tested: Predictions, patients: Array) -> Predictions | None:
    """A patient's label is her worst grade, and her scores are those of her worst-graded image.

    So a model that gets every image right gets every patient right, however few of her cells are
    abnormal. With no grades, a patient must have a single label, and her scores are averaged.
    """
    _, first, patient = np.unique(patients, return_index=True, return_inverse=True)
    groups = tested.groups[first]
    if not tested.graded:
        if (tested.y != tested.y[first][patient]).any():
            return None
        p = np.column_stack([np.bincount(patient, c) / np.bincount(patient) for c in tested.p.T])
        return Predictions(
            tested.classes, tested.normal, tested.y[first], p.argmax(axis=1), p, groups
        )

    # Kinds of normal cell are no grades, so they become one class.
    classes = [
        tested.classes[0] if tested.normal == 1 else "normal",
        *tested.classes[tested.normal :],
    ]
    p = np.add.reduceat(tested.p, [0, *range(tested.normal, len(tested.classes))], axis=1)
    grade, called = (np.maximum(k - tested.normal + 1, 0) for k in (tested.y, tested.predicted))
    y = np.zeros(len(first), int)
    np.maximum.at(y, patient, grade)
    order = np.lexsort([-p[:, 0], called, patient])
    worst = order[np.cumsum(np.bincount(patient)) - 1]
    return Predictions(classes, 1, y, called[worst], p[worst], groups)
