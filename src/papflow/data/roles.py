"""Which rows a run may fit on, tune on and be scored on. Every step asks here."""

from typing import NamedTuple

import numpy as np

from papflow.arrays import Ints


class Roles(NamedTuple):
    train: Ints
    validation: Ints
    test: Ints


def roles(fold: Ints, run: int | str) -> Roles:
    """Run k tests on fold k and validates on the next. The final run has no test fold."""
    test = fold == (-1 if run == "final" else int(run))
    validation = fold == (0 if run == "final" else (int(run) + 1) % (fold.max() + 1))
    return Roles(*(np.flatnonzero(rows) for rows in (~test & ~validation, validation, test)))
