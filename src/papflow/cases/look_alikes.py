"""Fit the second look, which tells abnormal cases' top cells from those of normal cases.

Where two cells in thousands decide, the errors are normal cells of a few rare kinds, which no
plane parts from the abnormal ones.
"""

import numpy as np
from sklearn.svm import SVC

from papflow.cases.bags import NO_LABEL, Bags, spread
from papflow.io.arrays import Floats, Ints
from papflow.screen.diagnosis import tail_of
from papflow.screen.second_look import SecondLook

NORMAL_TOP, ABNORMAL_TOP, ORDINARY = 24, 2, 4  # cells of a case
MOST_EXAMPLES = 2000  # of each side
MOST_SEEN = 0.05  # of normal cases' cells get a second look
COST = 3  # of an example on the wrong side
SAY = 8  # in logits, for a unit of the margin


def fit_second_look(bags: Bags, y: Ints, logits: Floats) -> SecondLook:
    """It takes cells as they are in the bags."""
    abnormal, present, labelled = (y > 0)[:, None], bags.mass > 0, bags.label != NO_LABEL
    rank = np.argsort(np.argsort(np.where(present, -logits, np.inf), stable=True))
    top = present & (rank < np.where(abnormal, ABNORMAL_TOP, NORMAL_TOP))
    # Ordinary cells of abnormal cases keep it from learning their stain.
    middle = present.sum(axis=1, keepdims=True) // 2
    ordinary = abnormal & present & (middle <= rank) & (rank < middle + ORDINARY)
    taken, sick = top | ordinary | labelled, np.where(labelled, bags.label > 0, abnormal & top)
    sides = [np.unique(bags.x[taken & (sick == side)], axis=0) for side in (False, True)]
    look = SecondLook.none(bags.x.shape[2])
    if abnormal.all() or not all(map(len, sides)):
        return look
    sides = [own[spread(np.arange(len(own)), MOST_EXAMPLES)] for own in sides]
    model = SVC(C=COST, gamma=1)
    model.fit(np.vstack(sides), np.repeat([0, 1], [*map(len, sides)]))
    last_top = np.median(np.where(top, logits, np.inf)[y == 0].min(axis=1))
    return look._replace(
        least=np.maximum(last_top, tail_of(logits, bags.mass * ~abnormal, np.array(MOST_SEEN))),
        examples=model.support_vectors_.astype(np.float32),
        votes=SAY * model.dual_coef_[0].astype(np.float32),
        base=np.array(SAY * (model.intercept_[0] + 1)),  # a normal cell lies at -1
    )


def mean_look(looks: list[SecondLook]) -> SecondLook:
    """Of fits that have one projection, and many of the same examples."""
    every = np.vstack([one.examples for one in looks])
    examples, which = np.unique(every, axis=0, return_inverse=True)
    votes = np.bincount(which, np.concatenate([one.votes for one in looks]), len(examples))
    return looks[0]._replace(
        least=np.array(np.median([one.least for one in looks])),
        examples=examples,
        votes=(votes / len(looks)).astype(np.float32),
        base=np.array(np.mean([one.base for one in looks])),
    )
