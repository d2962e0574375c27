"""A study's cases, with the cells that were stored for their files."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import compress
from pathlib import Path

import numpy as np

from papflow.cases.answers import Answers
from papflow.cases.bags import NO_LABEL
from papflow.cases.learn import Learner, Split, dealt, inner_folds
from papflow.data.cases import external_cases, study_cases
from papflow.data.partition import partition
from papflow.data.table import Table
from papflow.io.arrays import Floats, Ints
from papflow.screen.cells import Cells
from papflow.screen.diagnosis import cell_logits, counted, measures
from papflow.screen.stored import Stored, name_of, records_in
from papflow.screen.testing import nearest_to
from papflow.specs.dataset import ScanKey
from papflow.specs.errors import PapflowError
from papflow.specs.steps import Cohort as CohortInputs
from papflow.specs.steps import Run

EXTERNAL = -2  # in place of a fold


class StoredCase:
    """The cells that speak for it. Their features stay on the disk."""

    def __init__(self, files: list[Stored], labels: list[Floats]) -> None:
        """`labels` has the x, y and grade of each file's labelled cells."""
        found = [file.cells() for file in files]
        every = Cells.joined(found)
        self.files, self.kept = files, np.flatnonzero(counted(every))
        self.starts = np.cumsum([0, *(len(one.peak) for one in found)])
        self.file = np.searchsorted(self.starts, self.kept, "right") - 1
        self.cells = every.take(self.kept)
        self.measures = measures(self.cells)
        self.label = np.full(len(self.kept), NO_LABEL)
        for number, own in enumerate(labels):
            if len(own) and len(rows := np.flatnonzero(self.file == number)):
                zoom = files[number].search.zoom
                nearest = nearest_to(own[:, :2] * zoom, self.cells.points[rows] * zoom)
                self.label[rows[nearest[nearest >= 0]]] = own[nearest >= 0, 2]

    def features(self, rows: Ints) -> Floats:
        file, order = self.file[rows], np.argsort(self.file[rows], kind="stable")
        parts = [
            self.files[k].features()[self.kept[rows[file == k]] - self.starts[k]]
            for k in np.unique(file)
        ]
        return np.concatenate(parts)[np.argsort(order)]

    def logits(self, weights: Floats, bias: Floats) -> Floats:
        measured = np.zeros((self.starts[-1], self.measures.shape[1]), np.float32)
        measured[self.kept] = self.measures
        parts = zip(np.split(measured, self.starts[1:-1]), self.files, strict=True)
        logits = [cell_logits(own, file.features(), weights, bias) for own, file in parts]
        return np.concatenate(logits)[self.kept]


@dataclass
class Member:
    case: int  # its number among the study's cases, or among the external ones
    fold: int
    y: int
    rows: Ints  # of its table
    files: list[Stored]


def stored_files(table: Table, steps: list[Path], prefix: str = "") -> list[Stored]:
    """For each row of the sample table or, with a prefix, of the external one."""
    records, keys = (
        records_in(steps),
        (table[prefix + name].tolist() for name in ("content", "mpp")),
    )
    return [
        Stored(records[name_of(ScanKey(one, mpp or None))]) for one, mpp in zip(*keys, strict=True)
    ]


class Cohort:
    """Every case that has cells, numbered from 0; the external ones come last."""

    def __init__(self, inputs: CohortInputs, table: Table) -> None:
        self.inputs, classes = inputs, inputs.classes
        self.steps, self.folds, self.groups = len(classes.abnormal), table["fold"], table["unit"]
        self.labels: dict[int, list[Floats]] = defaultdict(list)
        columns = (table[f"cells.{name}"] for name in ("row", "across", "down", "grade"))
        for row, *label in np.column_stack([*columns]):
            self.labels[int(row)].append(np.array(label))
        parts = [(study_cases(table, classes.normal), self.folds, "")]
        if inputs.external:
            theirs = external_cases(table, classes, inputs.external)
            parts += [(theirs, np.full(len(theirs.of_row), EXTERNAL), "external.")]
        every = []
        for cases, fold, prefix in parts:
            files = stored_files(table, inputs.cells, prefix)
            for case, (rows, y) in enumerate(zip(cases.rows(), cases.y.tolist(), strict=True)):
                every.append(Member(case, fold[rows[0]], y, rows, [files[row] for row in rows]))
        counts = np.array(
            [counted(Cells.joined(f.cells() for f in one.files)).sum() for one in every]
        )
        self.members = [one for one, count in zip(every, counts, strict=True) if count]
        self.counts = counts[counts > 0]
        self.case, self.fold, self.y = (
            np.array([getattr(one, name) for one in self.members], int)
            for name in ("case", "fold", "y")
        )
        if len(set(self.y[self.fold != EXTERNAL] > 0)) < 2:
            raise PapflowError(
                f"No cells were found in {(counts == 0).sum():,} of the {len(every):,} cases, "
                "which leaves too few. Check that the images show cells, and give their scale in "
                "data.mpp."
            )
        # Its scores would carry the labels of test cases' cells into the model.
        self.shared = sum(file.starter_knows for one in every for file in one.files)
        self.from_starter = inputs.start == "starter" and not self.shared

    def read(self, number: int) -> StoredCase:
        one = self.members[number]
        rows = [] if one.fold == EXTERNAL else one.rows.tolist()
        return StoredCase(one.files, [np.array(self.labels.get(row, [])) for row in rows])

    def learner(self, threads: int) -> Learner:
        return Learner(self.read, self.counts, self.y, self.steps, self.from_starter, threads)

    def splits(self) -> dict[Run, Split]:
        """The last run is the one that ships, so it scores the external cases."""
        splits, runs = {}, self.inputs.runs
        for run in runs:
            rows = partition(self.folds, run)
            validation, test = (np.isin(self.fold, self.folds[own]) for own in rows[1:])
            seen = ~test & (self.fold != EXTERNAL)
            test |= (self.fold == EXTERNAL) & (run == runs[-1])
            fold = self.fold.copy()
            if len(set(fold[seen])) < 3:  # as with a fixed split, whose validation part is small
                group = self.groups[[one.rows[0] for one in compress(self.members, seen)]]
                fold[seen] = dealt(group, self.y[seen])
            splits[run] = Split(inner_folds(fold, seen), validation, test)
        return splits

    def answers(self, split: Split, p: Floats, thresholds: Floats) -> Answers:
        """For a run's test cases."""
        external = 1 * (self.fold[split.test] == EXTERNAL)
        return Answers(self.case[split.test], external, p, np.tile(thresholds, (len(p), 1)))
