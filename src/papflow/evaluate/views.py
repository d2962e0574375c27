"""The same predictions seen as normal or abnormal, and patient by patient."""

from dataclasses import dataclass

import numpy as np

from papflow.arrays import Array, Floats, Ints

BINARY = ["normal", "abnormal"]


@dataclass
class View:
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


def normal_or_not(view: View, truly_abnormal: Array | None = None) -> View:
    """An image counts as flagged when its predicted class is abnormal, as a user would read it."""
    y = view.y >= view.normal if truly_abnormal is None else truly_abnormal
    flagged = view.predicted >= view.normal
    p = np.add.reduceat(view.p, [0, view.normal], axis=1)
    return View(BINARY, 1, y.astype(int), flagged.astype(int), p, view.groups)


def by_patient(view: View, patients: Array) -> View | None:
    """A patient's label is her worst grade, and her scores are those of her worst-graded image.

    So a model that gets every image right gets every patient right, however few of her cells are
    abnormal. With no grades, a patient must have a single label, and her scores are averaged.
    """
    _, first, patient = np.unique(patients, return_index=True, return_inverse=True)
    groups = view.groups[first]
    if not view.graded:
        if (view.y != view.y[first][patient]).any():
            return None
        p = np.column_stack([np.bincount(patient, c) / np.bincount(patient) for c in view.p.T])
        return View(view.classes, view.normal, view.y[first], p.argmax(axis=1), p, groups)

    # Kinds of normal cell are no grades, so they become one class.
    classes = [view.classes[0] if view.normal == 1 else "normal", *view.classes[view.normal :]]
    p = np.add.reduceat(view.p, [0, *range(view.normal, len(view.classes))], axis=1)
    grade, called = (np.maximum(k - view.normal + 1, 0) for k in (view.y, view.predicted))
    y = np.zeros(len(first), int)
    np.maximum.at(y, patient, grade)
    order = np.lexsort([-p[:, 0], called, patient])
    worst = order[np.cumsum(np.bincount(patient)) - 1]
    return View(classes, 1, y, called[worst], p[worst], groups)
