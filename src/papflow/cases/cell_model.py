"""Fit a linear model of cells to the diagnoses of their cases. It sees no case but those given.

Two losses are added. By the first, each case's top cells must give its diagnosis, which unlearns
whatever normal cases show too. By the second, every cell of a normal case is normal, and in an
abnormal case the credible cells are abnormal and the rest are not. That sets cells against others
of the same stain, so that the model learns cells and not slides.
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from papflow.cases.bags import NO_LABEL, Bags
from papflow.io.arrays import Bools, Floats, Ints
from papflow.screen.cells import SUREST
from papflow.screen.diagnosis import credible, soft_top, tail_of
from papflow.specs.dataset import UNGRADED

ROUNDS, STEPS = 3, 30
RIDGE = 3e-4
SOFTNESS = 0.7
APART = 2.0  # abnormal cells from normal ones, in the latter's standard deviations
START_KEPT = 0.3  # of the say in which cells are credible
HALF_TRUST = 20  # so many labelled cells of a kind count half as much as all the guessed ones


class Linear(NamedTuple):
    weights: Floats  # a column for each step
    bias: Floats

    def logits(self, x: Floats) -> Floats:
        """That each cell in some bags is abnormal."""
        return _scores(x, self.weights[:, 0]) + np.float32(self.bias[0])


def fit_cells(bags: Bags, y: Ints, steps: int, earlier: Linear | None = None) -> Linear:
    """`y` has the cases' grades. With an earlier model, one more round is enough."""
    abnormal, mass, labelled = y > 0, bags.mass, bags.label != NO_LABEL
    fitted = np.zeros((bags.x.shape[2] + 2, steps))
    if abnormal.all() or not abnormal.any():
        return Linear(fitted[:-2], fitted[-1])
    start = _standard(bags.start, normal := mass * ~abnormal[:, None])
    if earlier:
        fitted[:-2], fitted[-1] = earlier
    for _ in range(1 if earlier else ROUNDS):
        scores = _standard(_scores(bags.x, fitted[:-2, 0]), normal)
        scores = _standard(START_KEPT * start + (1 - START_KEPT) * scores, normal)
        guess = _likely(APART * scores - APART**2 / 2, mass) * abnormal[:, None]
        guess = np.where(labelled, bags.label > 0, guess)
        higher = _with(_by_case(guess * mass), bags.label > 0)
        lower = _with((1 - guess) * mass, bags.label == 0)
        fitted[:, 0] = _descend(bags.x, mass, abnormal, higher, lower, fitted[:, 0], RIDGE)

    logits = Linear(fitted[:-2], fitted[-1]).logits(bags.x)
    tail = tail_of(logits, normal)
    bags, y = bags.take(abnormal), y[abnormal]
    mass = np.array(
        [credible(*case, tail) for case in zip(logits[abnormal], bags.mass, strict=True)]
    )
    for step in range(1, steps):
        own = y >= step
        worse = y[own] > step
        label = np.where(bags.label[own] == UNGRADED, NO_LABEL, bags.label[own])
        if worse.any() and not worse.all():
            guessed = mass[own] * (label == NO_LABEL)
            higher = _with(guessed * worse[:, None], label > step)
            lower = _with(guessed * ~worse[:, None], label == step)
            # Grades are told apart between cases alone, so few cases soon teach their stains.
            ridge, x = max(1 / len(worse), RIDGE), bags.x[own]
            fitted[:, step] = _descend(x, mass[own], worse, higher, lower, fitted[:, step], ridge)
    return Linear(fitted[:-2], fitted[-1])


def _likely(logits: Floats, mass: Floats) -> Floats:
    """That each cell of an abnormal case is abnormal. Rows are cases, and `mass` sums to 1 in each.

    The share of abnormal cells is estimated from the case itself, so the rarer they seem, the more
    it takes to be one. There is at least one, and they are never taken for the majority.
    """
    odds = np.exp(np.clip(logits, -SUREST, SUREST))
    share = np.full((len(logits), 1), 0.1, odds.dtype)
    least = np.where(mass > 0, mass, 1).min(axis=1, keepdims=True)
    for _ in range(10):
        p = share * odds / (share * odds + (1 - share))
        share = np.minimum(np.maximum((p * mass).sum(axis=1, keepdims=True), least), 0.5)
    return np.asarray(p)


def _scores(x: Floats, weights: Floats) -> Floats:
    return (x.reshape(-1, x.shape[2]) @ weights.astype(np.float32)).reshape(x.shape[:2])


def _standard(scores: Floats, mass: Floats) -> Floats:
    """By the middle and the upper tail of the cells that have mass."""
    middle, high = tail_of(scores, mass, np.array([0.5, 0.1]))
    return np.asarray((scores - middle) * 1.28 / max(high - middle, 1e-6), np.float32)


def _by_case(weights: Floats) -> Floats:
    return np.asarray(weights / np.maximum(weights.sum(axis=1, keepdims=True), 1e-30), np.float32)


def _with(guessed: Floats, labelled: Bools) -> Floats:
    """Weights that sum to 1, of which labelled cells get more the more there are."""
    count = labelled.sum()
    weights = guessed / np.maximum(guessed.sum(), 1e-30) + 2 * labelled / (count + 3 * HALF_TRUST)
    return np.asarray(weights / max(weights.sum(), 1e-30), np.float32)


def _descend(
    x: Floats,
    mass: Floats,
    y: Bools,
    positive: Floats,
    negative: Floats,
    start: Floats,
    ridge: float,
) -> Floats:
    """The weights, then a bias for the cases, and last one for the cells."""
    share = np.where(y, 0.5 / y.sum(), 0.5 / (~y).sum()).astype(np.float32)
    both = positive + negative

    def loss(values: Floats) -> tuple[float, Floats]:
        weights, (case_bias, cell_bias) = values[:-2], values[-2:].tolist()
        scores = _scores(x, weights)
        tops, parts = soft_top(scores, mass, SOFTNESS)
        case_loss, by_case = _log_loss(tops + case_bias, share * y, share)
        cell_loss, by_cell = _log_loss(scores + cell_bias, positive, both)
        slopes = (by_case[:, None] * parts + by_cell).ravel() @ x.reshape(-1, x.shape[2])
        total = case_loss + cell_loss + ridge / 2 * float(weights @ weights)
        return total, np.r_[slopes + ridge * weights, by_case.sum(), by_cell.sum()]

    return np.asarray(
        minimize(loss, start, jac=True, method="L-BFGS-B", options={"maxiter": STEPS}).x
    )


def _log_loss(logits: Floats, positive: Floats, both: Floats) -> tuple[float, Floats]:
    """And its slope at each logit."""
    softplus = np.maximum(logits, 0) + np.log1p(np.exp(-np.abs(logits)))
    total = float((both * softplus - positive * logits).sum(dtype=float))
    return total, both * expit(logits) - positive
