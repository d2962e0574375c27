"""A kernel model's opinion of the cells that a linear model of diagnoses finds suspicious."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from papflow.io.arrays import Floats, Ints
from papflow.screen.cells import SUREST

AT_ONCE = 1024


class SecondLook(NamedTuple):
    least: Floats  # the logit above which a cell gets it
    mean: Floats  # these two project a cell's measures and features
    matrix: Floats
    examples: Floats  # projected cells, of both sides
    votes: Floats  # what each adds to the logit of a cell just like it
    base: Floats

    @classmethod
    def none(cls, width: int) -> SecondLook:
        """One that changes nothing."""
        same = np.eye(width, dtype=np.float32)
        return cls(np.array(np.inf), 0 * same[0], same, same[:0], same[0, :0], np.array(0.0))

    def revised(self, logits: Floats, read: Callable[[Ints], Floats]) -> Floats:
        """`read` gives the measures and features of some rows. Only the first step changes."""
        logits, rows = logits.copy(), np.flatnonzero(logits[:, 0] > self.least)
        sizes = (self.examples**2).sum(axis=1)
        for own in (rows[start : start + AT_ONCE] for start in range(0, len(rows), AT_ONCE)):
            x = (read(own).astype(np.float32) - self.mean) @ self.matrix
            distances = (x**2).sum(axis=1, keepdims=True) - 2 * x @ self.examples.T + sizes
            logits[own, 0] += np.exp(-distances) @ self.votes + self.base
        return np.asarray(np.clip(logits, -SUREST, SUREST))
