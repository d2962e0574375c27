"""A model of diagnoses at work: from cells' features to their scores, and on to the case's grade.

Grades are ordered, so it asks one question for each step up: is a cell or case abnormal; if so, is
it worse than the mildest grade; and so on. Every array of logits has a column for each step.
"""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from papflow.imaging.outline import areas
from papflow.io.arrays import Bools, Floats, Ints
from papflow.screen.cells import OFF_SCALE, OK, SUREST, Cells, sigmoid
from papflow.screen.second_look import SecondLook

# How cells are pooled, from nearly the top cell alone to nearly the mean of all.
SOFTNESS = np.array([0.25, 0.5, 1, 2, 4, 16], np.float32)
STAIN, STARTER_LOGIT = 1, 3  # columns of `measures`; the last is the first of the starter's
TAIL = 0.5 ** np.arange(1, 21)
EXCESS = 10
OUT_OF_SIZE = 10  # times
PALEST = 0.02  # optical density


class CellModel(NamedTuple):
    weights: Floats  # for a cell's measures and then its features
    bias: Floats
    normal: Floats  # the logits that normal cases' cells reach, at each share in TAIL
    second: SecondLook

    def logits(self, measured: Floats, features: Floats) -> Floats:
        first = cell_logits(measured, features, self.weights, self.bias)
        return self.second.revised(first, lambda rows: np.hstack([measured[rows], features[rows]]))


class CaseHead(NamedTuple):
    cells: CellModel
    pooling: Floats  # a weight for each softness
    offset: Floats
    thresholds: Floats  # of a case's probability of each grade or worse
    sizes: Ints  # the fewest and the most cells in the cases that it learnt from

    @classmethod
    def read(cls, path: Path) -> CaseHead:
        with np.load(path) as saved:
            second = SecondLook._make(saved[name] for name in SecondLook._fields)
            cells = CellModel._make([*(saved[name] for name in CellModel._fields[:-1]), second])
            return cls(cells, *(saved[name] for name in cls._fields[1:]))

    def write(self, path: Path) -> None:
        np.savez(path, allow_pickle=False, **self.arrays())

    def arrays(self) -> dict[str, Any]:
        every = self._asdict() | self.cells._asdict() | self.cells.second._asdict()
        return {name: values for name, values in every.items() if not isinstance(values, tuple)}

    def rescore(self, cells: Cells) -> Cells:
        """In place of the starter's scores. The features are dropped, as they are large."""
        logits = self.cells.logits(measures(cells), cells.features)
        shares = np.column_stack([np.ones(len(logits)), grade_shares(logits[:, 1:])])
        return cells._replace(
            logit=np.where(np.isfinite(cells.logit), logits[:, 0], -np.inf),
            shares=shares,
            features=cells.features[:, :0],
        )

    def probabilities(self, pools: Floats) -> Floats:
        """Of each grade, from what `pooled` gives for one case or several."""
        return grade_shares((pools * self.pooling).sum(axis=-2) + self.offset)

    def doubt(self, cells: int) -> str:
        """More cells are likelier to hold a rare one, so it is calibrated for its own sizes."""
        fewest, most = self.sizes.tolist()
        if fewest / OUT_OF_SIZE <= cells <= most * OUT_OF_SIZE:
            return ""
        return f"it gets no grade, as the model learnt from cases of {fewest:,} to {most:,} cells"

    def diagnose(self, cells: Cells) -> Floats:
        """From the rescored cells that speak for a case."""
        later = np.log(at_least(cells.shares[:, 1:]) / cells.shares[:, 1:-1])
        return self.probabilities(pooled(np.column_stack([cells.logit, later]), self.cells.normal))


def counted(cells: Cells) -> Bools:
    """The cells that speak for a case. A doubtful scale counts only where none is readable."""
    to_scale = (cells.status != OFF_SCALE) | (not (cells.status == OK).any())
    return np.asarray(np.isfinite(cells.logit) & to_scale)


def measures(cells: Cells) -> Floats:
    """A nucleus's size, its stain in all, its raggedness, and what the starter makes of it."""
    size = np.log(areas(cells.radii))
    stain = size + np.log(np.maximum(cells.darkness, PALEST))
    starter = np.maximum(cells.logit, -SUREST), np.log(np.maximum(cells.shares, 1e-3))
    return np.column_stack([size, stain, np.log(cells.radii).std(axis=1), *starter]).astype("f4")


def cell_logits(measured: Floats, features: Floats, weights: Floats, bias: Floats) -> Floats:
    own, rest = np.split(weights, [measured.shape[1]])
    logits = measured @ own + bias
    for start in range(0, len(features), 256):  # float16 is slow, and these stay in the cache
        logits[start : start + 256] += features[start : start + 256].astype(np.float32) @ rest
    return np.asarray(np.clip(logits, -SUREST, SUREST))


def grade_shares(logits: Floats) -> Floats:
    """The probability of stopping at each step, and of passing all."""
    ones = np.ones((*logits.shape[:-1], 1))
    reached = np.concatenate([ones, sigmoid(logits).cumprod(axis=-1)], axis=-1)
    return np.asarray(reached * np.concatenate([sigmoid(-logits), ones], axis=-1))


def at_least(p: Floats) -> Floats:
    """The probability of each grade or worse, but the first."""
    return np.asarray(p[..., ::-1].cumsum(axis=-1)[..., -2::-1])


def tail_of(logits: Floats, mass: Floats, shares: Floats = TAIL) -> Floats:
    """The logits that these shares of the cells reach."""
    order = np.argsort(-logits[mass > 0])
    reached = np.cumsum(mass[mass > 0][order], dtype=float)
    return np.asarray(logits[mass > 0][order[np.searchsorted(reached, reached[-1] * shares)]])


def credible(logits: Floats, mass: Floats, normal: Floats) -> Floats:
    """Each cell's say in the grade of its case, whose `mass` sums to 1. `normal` is from `tail_of`.

    A cell is credible where the case has EXCESS times as many like it as normal cases have. Its
    own probability would not do: on a slide, those of 50,000 normal cells outweigh a few true ones.
    If no cell is credible, the top ones speak.
    """
    band, usual = np.searchsorted(normal, logits), -np.diff(np.r_[1, TAIL, 0])
    share = np.maximum(np.bincount(band, mass, len(usual)), 1e-9)
    says = mass * np.maximum(1 - EXCESS * usual / share, 0)[band]
    says += 1e-7 * soft_top(logits, mass, 1)[1]
    return np.asarray(says / says.sum(), np.float32)


def soft_top(logits: Floats, mass: Floats, softness: float) -> tuple[Floats, Floats]:
    """For each row, a mean that leans to its top cells, and each cell's part in it.

    It is the log of a mean, so a copy of every cell changes nothing.
    """
    present = np.where(mass > 0, logits, -np.inf)
    top = present.max(axis=-1, keepdims=True)
    parts = mass * np.exp(np.maximum((present - top) / softness, -SUREST))
    total = parts.sum(axis=-1, keepdims=True)
    return (top + softness * np.log(total))[..., 0], parts / total


def pooled(logits: Floats, normal: Floats) -> Floats:
    """One case's logits at each softness. Only cells that are credibly abnormal give the grade."""
    logits = np.ascontiguousarray(logits.T, np.float32)
    mass = np.full(logits.shape, 1 / logits.shape[1], np.float32)
    if len(logits) > 1:
        mass[1:] = credible(logits[0], mass[0], normal)
    return np.array([soft_top(logits, mass, softness)[0] for softness in SOFTNESS.tolist()])
