"""What a model of diagnoses is compared with: plain models of one vector for each case."""

import numpy as np
from sklearn.linear_model import LogisticRegression

from papflow.cases.calibration import calibrate
from papflow.cases.learn import Split
from papflow.io.arrays import Floats, Ints
from papflow.screen.diagnosis import grade_shares

RIDGES = (10, 1, 0.1, 0.01)


def from_vectors(x: Floats, y: Ints, steps: int, split: Split) -> Floats:
    """Every case's probabilities, by fits that left it out, as for the model of cells."""
    seen, count = split.inner >= 0, split.inner.max() + 1
    x = (x - x[seen].mean(axis=0)) / max(np.sqrt(x[seen].var(axis=0).sum()), 1e-9)
    scores = np.zeros((len(y), len(RIDGES), steps))
    for k, kind, step in np.ndindex(count, len(RIDGES), steps):
        train = seen & (split.inner != k) & (y >= step)
        if len(set(y[train] > step)) == 2:
            model = LogisticRegression(alpha=RIDGES[kind], class_weight="balanced", max_iter=1000)
            logits = model.fit(x[train], y[train] > step).decision_function(x)
            scores[:, kind, step] += logits * np.where(seen, split.inner == k, 1 / count)
    weights, offsets = calibrate(scores[seen], y[seen])
    return grade_shares((scores * weights).sum(axis=1) + offsets)
