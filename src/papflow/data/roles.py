"""Which rows a run may fit on, tune on and be scored on. Every step asks here."""

from typing import NamedTuple

import numpy as np

from papflow.arrays import Bools, Ints


class Roles(NamedTuple):
    train: Ints
    validation: Ints
    test: Ints


def roles(fold: Ints, run: int | str) -> Roles:
    """Run k tests on fold k and validates on the next. The final run has no test fold."""
    test = fold == (-1 if run == "final" else int(run))
    validation = fold == (0 if run == "final" else (int(run) + 1) % (fold.max() + 1))
    return Roles(*(np.flatnonzero(rows) for rows in (~test & ~validation, validation, test)))


def balancing_copies(y: Ints, counted: Ints, balance: float) -> Ints:
    """Copies for each sample that bring every class to `balance` times the largest one."""
    counts = np.bincount(y[counted], minlength=y.max() + 1)
    return np.asarray(np.maximum(np.round(balance * counts.max() / counts).astype(int) - 1, 0)[y])


def most_copies(y: Ints, fold: Ints, balance: float) -> Ints:
    """Enough copies of each sample for every run that trains on it."""
    most = np.zeros(len(y), int)
    for run in [*range(fold.max() + 1), "final"]:
        if len(np.unique(y[train := roles(fold, run).train])) > y.max():
            most[train] = np.maximum(most, balancing_copies(y, train, balance))[train]
    return most


def trainable(sample: Ints, copy: Ints, train: Ints, y: Ints, balance: float | None) -> Bools:
    """Which of these originals and copies a run with these training rows may fit on."""
    own = np.isin(sample, train)
    return own & (copy <= balancing_copies(y, train, balance)[sample]) if balance else own
