"""Points for ROC and reliability curves."""

from typing import Any

import numpy as np
from sklearn.metrics import roc_curve

from papflow.evaluate.metrics import confidence_bin
from papflow.evaluate.views import View, normal_or_not


def curves(view: View) -> dict[str, Any]:
    tasks = [(name, view.y == k, view.p[:, k]) for k, name in enumerate(view.classes)]
    if view.graded and len(view.classes) > 2:
        binary = normal_or_not(view)
        tasks.append(("any abnormal", binary.y == 1, binary.p[:, 1]))
    roc = [
        [name, *(np.round(axis, 4).tolist() for axis in roc_curve(truth, p)[:2])]
        for name, truth, p in tasks
        if 0 < truth.sum() < len(truth)
    ]
    bins, right, confidence = confidence_bin(view.p), view.predicted == view.y, view.p.max(axis=1)
    reliability = [
        [float(confidence[bins == b].mean()), float(right[bins == b].mean()), int(count)]
        for b, count in zip(*np.unique(bins, return_counts=True), strict=True)
    ]
    return {"roc": roc, "reliability": reliability}
