"""Which rows a run may fit on, tune on and be scored on. Every step asks here."""

from typing import NamedTuple

import numpy as np

from papflow.io.arrays import Bools, Ints
from papflow.io.store import Index
from papflow.specs.steps import FINAL, Run


class Partition(NamedTuple):
    train: Ints
    validation: Ints
    test: Ints


def partition(fold: Ints, run: Run) -> Partition:
    """Run k tests on fold k and validates on the next. The final run has no test fold."""
    test = fold == (-1 if run == FINAL else int(run))
    validation = fold == (0 if run == FINAL else (int(run) + 1) % (fold.max() + 1))
    return Partition(*(np.flatnonzero(rows) for rows in (~test & ~validation, validation, test)))


def balancing_copies(y: Ints, counted: Ints, balance: float) -> Ints:
    """Copies for each row that bring every class to `balance` times the largest one."""
    counts = np.bincount(y[counted], minlength=y.max() + 1)
    return np.asarray(np.maximum(np.round(balance * counts.max() / counts).astype(int) - 1, 0)[y])


def most_copies(y: Ints, fold: Ints, balance: float) -> Ints:
    """Enough copies of each row for every run that trains on it."""
    most = np.zeros(len(y), int)
    for run in [*map(str, range(fold.max() + 1)), FINAL]:
        train = partition(fold, run).train
        if len(np.unique(y[train])) > y.max():
            most[train] = np.maximum(most, balancing_copies(y, train, balance))[train]
    return most


def trainable(index: Index, train: Ints, y: Ints, balance: float | None) -> Bools:
    """Which of these originals and copies a run with these training rows may fit on."""
    own = np.isin(index.row, train)
    return own & (index.copy <= balancing_copies(y, train, balance)[index.row]) if balance else own
