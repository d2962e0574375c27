"""A field method's answers for whole cases."""

from typing import NamedTuple

import numpy as np

from papflow.classify.patients import deciding_share, pool_images
from papflow.data.cases import Cases, grades_of, study_cases
from papflow.data.table import Table
from papflow.evaluate.predictions import Predictions
from papflow.io.arrays import Bools, Floats, Ints
from papflow.specs.dataset import Dataset


class TestedCases(NamedTuple):
    cases: Ints
    p: Floats
    referred: Bools | None = None  # if a threshold was set


class Patients:
    """With no grades, a case has an answer only if all cases have a single label."""

    def __init__(self, table: Table, dataset: Dataset) -> None:
        self.dataset, self.classes = dataset, dataset.case_classes
        y, self.fold = table["y"], table["fold"]
        self.grades = grades_of(y, dataset.normal) if dataset.graded else y
        self.cases: Cases = study_cases(table, dataset.normal if dataset.graded else 1)
        self.groups = table["unit"][self.cases.first_row]
        single = (self.cases.y[self.cases.of_row] == self.grades).all()
        # Split by image, a patient's images are scored by several runs that all trained on her.
        whole = (self.fold[self.cases.first_row][self.cases.of_row] == self.fold).all()
        self.answerable = bool(whole and (dataset.graded or single))

    def pool(self, rows: Ints, p: Floats, run: int | None = None) -> TestedCases:
        """By the rule of this run, or else of the run that tests each case."""
        shares = [
            deciding_share(self.grades[self.fold != k], self.cases.of_row[self.fold != k])
            for k in range(self.fold.max() + 1)
        ]
        own = Cases.of(self.cases.of_row[rows], self.grades[rows])
        pooled = [
            pool_images(
                p[at], self.dataset.normal, shares[self.fold[rows[at[0]]] if run is None else run]
            )
            for at in own.rows()
        ]
        return TestedCases(self.cases.of_row[rows[own.first_row]], np.array(pooled))

    def predictions(self, tested: TestedCases) -> Predictions:
        y, groups = self.cases.y[tested.cases], self.groups[tested.cases]
        normal = 1 if self.dataset.graded else self.dataset.normal
        return Predictions(self.classes, normal, y, tested.p.argmax(axis=1), tested.p, groups)
