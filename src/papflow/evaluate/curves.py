"""Points for ROC and reliability curves."""

import numpy as np
from sklearn.metrics import roc_curve

from papflow.evaluate.metrics import confidence_bin
from papflow.evaluate.predictions import Predictions, normal_or_not
from papflow.evaluate.results import ReliabilityBin, Roc


def roc(tested: Predictions) -> list[Roc]:
    tasks = [(name, tested.y == k, tested.p[:, k]) for k, name in enumerate(tested.classes)]
    if tested.graded and len(tested.classes) > 2:
        binary = normal_or_not(tested)
        tasks.append(("any abnormal", binary.y == 1, binary.p[:, 1]))
    return [
        Roc(name, *(np.round(axis, 4).tolist() for axis in roc_curve(truth, p)[:2]))
        for name, truth, p in tasks
        if 0 < truth.sum() < len(truth)
    ]


def reliability(tested: Predictions) -> list[ReliabilityBin]:
    bins, right = confidence_bin(tested.p), tested.predicted == tested.y
    confidence = tested.p.max(axis=1)
    return [
        ReliabilityBin(float(confidence[own].mean()), float(right[own].mean()), int(own.sum()))
        for own in (bins == number for number in np.unique(bins))
    ]
