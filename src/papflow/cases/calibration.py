"""From the scores of validation cases to probabilities, and to the thresholds that refer a case."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, softmax

from papflow.io.arrays import Bools, Floats, Ints
from papflow.screen.diagnosis import at_least
from papflow.screen.limits import flag_threshold


def calibrate(scores: Floats, y: Ints) -> tuple[Floats, Floats]:
    """A weight for each kind of score at each step, and an offset for each step.

    `scores` has an axis for cases, kinds and steps. Each kind counts by how well it fits, as few
    cases could not safely choose one. Grades keep the frequency that they have among these cases.
    """
    weights, offsets = np.zeros(scores.shape[1:]), np.zeros(scores.shape[2])
    for step in range(scores.shape[2]):
        own = y >= step
        fits = np.array([_line(kind, y[own] > step) for kind in scores[own, :, step].T])
        says = softmax(-fits[:, 2])
        weights[:, step], offsets[step] = says * fits[:, 0], says @ fits[:, 1]
    return weights, offsets


def _line(scores: Floats, worse: Bools) -> list[float]:
    """Slope, offset and loss. The targets are Platt's, which few cases cannot make certain."""
    if not len(scores):
        return [0, 0, 0]
    targets = np.where(worse, 1 - 1 / (worse.sum() + 2), 1 / ((~worse).sum() + 2))
    mean, spread = scores.mean(dtype=float), max(scores.std(dtype=float), 1e-6)
    x = np.column_stack([(scores - mean) / spread, np.ones(len(scores))])

    def loss(line: Floats) -> tuple[float, Floats]:
        logits = x @ line
        return (np.logaddexp(0, logits) - targets * logits).sum(), (expit(logits) - targets) @ x

    # A model that has learnt nothing must not be turned upside down.
    best = minimize(loss, np.zeros(2), jac=True, bounds=[(0.05, None), (None, None)])
    slope = best.x[0] / spread
    return [slope, best.x[1] - slope * mean, best.fun]


def thresholds(p: Floats, y: Ints, sensitivity: float) -> Floats:
    """For the probability of each grade or worse."""
    columns = ((column, y > step) for step, column in enumerate(at_least(p).T))
    return np.array(
        [
            flag_threshold(own[worse], own[~worse], sensitivity)
            if 0 < worse.sum() < len(worse)
            else 0.5
            for own, worse in columns
        ]
    )
