"""Fit every run's model of diagnoses, in at most three passes over the stored cells.

A run never sees its test cases. It leaves out each of its other folds in turn, so all of those
cases are validation cases once, and its model is the mean of those fits.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, Protocol

import numpy as np

from papflow.cases.bags import OTHERS, TOP, Bags, Projection, sample
from papflow.cases.calibration import calibrate, thresholds
from papflow.cases.cell_model import Linear, fit_cells
from papflow.cases.look_alikes import fit_second_look, mean_look
from papflow.data.cases import Cases
from papflow.io.arrays import Array, Bools, Floats, Ints
from papflow.runtime.parallel import in_threads
from papflow.screen.cells import sigmoid
from papflow.screen.diagnosis import (
    STAIN,
    STARTER_LOGIT,
    TAIL,
    CaseHead,
    CellModel,
    pooled,
    tail_of,
)
from papflow.specs.steps import Run

MOST_INNER = 5  # fits in a run
FALSE_FLAGS = 0.01  # of the cells in normal validation cases
NORMAL_CELLS = 2000  # of a case, from which that threshold is set


class CellSource(Protocol):
    """A case's cells."""

    measures: Floats
    label: Ints

    def features(self, rows: Ints) -> Floats: ...

    def logits(self, weights: Floats, bias: Floats) -> Floats: ...


def columns_of(cells: CellSource, rows: Ints) -> Floats:
    return np.hstack([cells.measures[rows], cells.features(rows)])


class Split(NamedTuple):
    inner: Ints  # for each case, the fit that leaves it out; -1 if the run may not see it
    validation: Bools  # for a baseline that is fitted only once
    test: Bools


@dataclass
class FittedRun:
    head: CaseHead
    cell_threshold: float
    p: Floats  # for each of its test cases
    logits: list[Floats]  # of their cells being abnormal


def inner_folds(fold: Ints, seen: Bools) -> Ints:
    inner = np.full(len(fold), -1)
    inner[seen] = np.unique(fold[seen], return_inverse=True)[1] % MOST_INNER
    return inner


def dealt(group: Ints, y: Ints) -> Ints:
    """Folds of whole groups, with the grades spread evenly."""
    groups = Cases.of(group, y)
    return np.asarray(np.argsort(np.argsort(groups.y, kind="stable"))[groups.of_row] % 4)


class Learner:
    def __init__(
        self,
        read: Callable[[int], CellSource],
        counts: Ints,
        y: Ints,
        steps: int,
        from_starter: bool,
        threads: int,
    ) -> None:
        """Cases go by their numbers. Each has at least one cell."""
        self.read, self.counts, self.y, self.steps, self.threads = read, counts, y, steps, threads
        self.start = STARTER_LOGIT if from_starter else STAIN
        self.measures = read(0).measures.shape[1]
        self.used = self.measures if from_starter else STARTER_LOGIT
        self.first = Bags.stacked(
            self._each(self._first_bag), len(y), min(int(counts.max()), TOP + OTHERS)
        )

    def _each[T](self, work: Callable[[int], T]) -> Iterator[T]:
        return in_threads(work, range(len(self.y)), workers=self.threads, ahead=2)

    def _first_bag(self, case: int) -> Bags:
        bag = self._bag(cells := self.read(case), cells.measures[:, self.start])
        return bag._replace(x=bag.x.astype(np.float16))

    def _bag(self, cells: CellSource, scores: Floats) -> Bags:
        rows, mass = sample(scores, cells.label)
        x = columns_of(cells, rows)
        return Bags(x, mass, cells.measures[rows, self.start], cells.label[rows])

    def projected(self, split: Split) -> tuple[Projection, Bags]:
        """The first sample of every case, as this run sees it."""
        projection = Projection.fit(self.first, split.inner >= 0, self.measures, self.used)
        return projection, self.first._replace(x=np.stack([projection(x) for x in self.first.x]))

    def fit(
        self, splits: dict[Run, Split], sensitivity: float, say: Callable[[str], None]
    ) -> dict[Run, FittedRun]:
        runs, projections, models = list(splits.values()), [], []
        for name, split in splits.items():
            say(f"fitting run {name}")
            projection, bags = self.projected(split)
            projections.append(projection)
            models.append(self._fit_inner(bags, split, None))
        every: Iterable[Bags] = (self.projected(split)[1] for split in runs)
        if self.counts.max() > TOP + OTHERS:
            say("looking for the cells that they get wrong")
            every = self._second_bags(projections, models)
            models = [*map(self._fit_inner, every, runs, models, strict=True)]
        say("taking a second look at the top cells")
        stored = [*map(self._completed, every, runs, models, projections, strict=True)]
        say("scoring every cell")
        scored = zip(*self._each(lambda case: self._score(case, runs, stored)), strict=True)
        return {
            name: self._finish(split, own[-1], cases, sensitivity)
            for (name, split), own, cases in zip(splits.items(), stored, scored, strict=True)
        }

    def _each_inner[T](
        self, bags: Bags, split: Split, fit: Callable[[int, Bags, Ints], T]
    ) -> list[T]:
        seen = split.inner >= 0

        def on_training_cases(k: int) -> T:
            train, largest = seen & (split.inner != k), self.counts[seen].max()
            return fit(k, Bags._make(column[train, :largest] for column in bags), self.y[train])

        return [*in_threads(on_training_cases, range(split.inner.max() + 1), workers=self.threads)]

    def _fit_inner(self, bags: Bags, split: Split, earlier: list[Linear] | None) -> list[Linear]:
        if earlier and self.counts[split.inner >= 0].max() <= TOP + OTHERS:  # it saw every cell
            return earlier

        def fit(k: int, own: Bags, y: Ints) -> Linear:
            return fit_cells(own, y, self.steps, earlier[k] if earlier else None)

        return self._each_inner(bags, split, fit)

    def _completed(
        self, bags: Bags, split: Split, models: list[Linear], projection: Projection
    ) -> list[CellModel]:
        """For cells as they are stored: each inner fit, and last their mean."""
        looks = self._each_inner(
            bags, split, lambda k, own, y: fit_second_look(own, y, models[k].logits(own.x))
        )
        normal, held_out = (split.inner >= 0) & (self.y == 0), np.zeros_like(bags.mass)
        for case in np.flatnonzero(normal):
            k, x = int(split.inner[case]), bags.x[case]
            held_out[case] = looks[k].revised(models[k].logits(x[None]).T, x.__getitem__)[:, 0]
        tail = tail_of(held_out, bags.mass * normal[:, None]) if normal.any() else 0 * TAIL
        stored = (
            look._replace(mean=projection.mean, matrix=projection.matrix)
            for look in [*looks, mean_look(looks)]
        )
        return [
            CellModel(*projection.undone(*model), tail, look)
            for model, look in zip([*models, _mean(models)], stored, strict=True)
        ]

    def _second_bags(self, projections: list[Projection], models: list[list[Linear]]) -> list[Bags]:
        means = [one.undone(*_mean(own)) for one, own in zip(projections, models, strict=True)]
        weights, bias = (np.stack([one[k][..., 0] for one in means], axis=-1) for k in (0, 1))
        every = [
            Bags._make(
                [
                    np.zeros((*self.first.mass.shape, one.matrix.shape[1]), np.float32),
                    *map(np.copy, self.first[1:]),
                ]
            )
            for one in projections
        ]

        def fill(case: int) -> None:
            cells = self.read(case)
            for bags, projection, scores in zip(
                every, projections, cells.logits(weights, bias).T, strict=True
            ):
                bag = self._bag(cells, scores)
                for column, values in zip(bags, bag._replace(x=projection(bag.x)), strict=True):
                    column[case, : len(values)] = values

        list(self._each(fill))
        return every

    def _score(
        self, case: int, runs: list[Split], stored: list[list[CellModel]]
    ) -> list[tuple[Floats, Floats]]:
        """In each run, by a model that has not seen it: its pools, and its cells' logits."""
        models = [own[split.inner[case]] for split, own in zip(runs, stored, strict=True)]
        weights, bias = (np.concatenate([one[k] for one in models], -1) for k in (0, 1))
        cells, scored = self.read(case), []
        logits = np.split(cells.logits(weights, bias), len(runs), axis=1)
        for split, model, first in zip(runs, models, logits, strict=True):
            own = model.second.revised(first, partial(columns_of, cells))
            stride = 1 if split.test[case] else -(-len(own) // NORMAL_CELLS)
            scored.append((pooled(own, model.normal), own[::stride, 0].copy()))
        return scored

    def _finish(
        self,
        split: Split,
        model: CellModel,
        cases: Sequence[tuple[Floats, Array]],
        sensitivity: float,
    ) -> FittedRun:
        pools, seen = np.array([one[0] for one in cases]), split.inner >= 0
        sizes = np.array([self.counts[seen].min(), self.counts[seen].max()])
        head = CaseHead(model, *calibrate(pools[seen], self.y[seen]), np.empty(0), sizes)
        p = head.probabilities(pools)
        head = head._replace(thresholds=thresholds(p[seen], self.y[seen], sensitivity))
        normal = [cases[k][1] for k in np.flatnonzero(seen & (self.y == 0)).tolist()]
        least = np.quantile(np.concatenate(normal or [np.zeros(1)]), 1 - FALSE_FLAGS)
        logits = [cases[k][1] for k in np.flatnonzero(split.test).tolist()]
        return FittedRun(head, float(sigmoid(np.maximum(least, 0))), p[split.test], logits)


def _mean(models: list[Linear]) -> Linear:
    return Linear(*(np.mean(part, axis=0) for part in zip(*models, strict=True)))
