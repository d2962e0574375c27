"""The sample table's cases: a patient, or else a slide, a folder or a single image."""

from dataclasses import dataclass

import numpy as np

from papflow.data.table import Table
from papflow.io.arrays import Array, Ints
from papflow.specs.dataset import UNGRADED, Classes


@dataclass
class Cases:
    of_row: Ints
    first_row: Ints
    y: Ints  # the worst grade among its images, where 0 is any normal class

    @classmethod
    def of(cls, case: Ints, grades: Ints) -> Cases:
        _, first, own = np.unique(case, return_index=True, return_inverse=True)
        worst = np.zeros(len(first), int)
        np.maximum.at(worst, own, grades)
        return cls(own, first, worst)

    def rows(self) -> list[Array]:
        order = np.argsort(self.of_row, kind="stable")
        return np.split(order, np.cumsum(np.bincount(self.of_row))[:-1])


def grades_of(y: Ints, normal: int) -> Ints:
    return np.asarray(np.maximum(y - normal + 1, 0))


def study_cases(table: Table, normal: int) -> Cases:
    return Cases.of(table["case"], grades_of(table["y"], normal))


def external_cases(table: Table, classes: Classes, theirs: Classes | None) -> Cases:
    """An abnormal class that the study lacks is UNGRADED."""
    grades = dict.fromkeys(theirs.abnormal if theirs else [], UNGRADED)
    grades |= dict.fromkeys(classes.names, 0)
    grades |= {name: k for k, name in enumerate(classes.abnormal, start=1)}
    own = [grades.get(name, 0) for name in table["external.label"]]
    return Cases.of(table["external.case"], np.array(own))
