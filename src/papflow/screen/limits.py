"""Set a screener's limits from labelled validation cells. No limit goes by precision, as not
every cell has a label."""

from dataclasses import replace

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

from papflow.io.arrays import Bools, Floats
from papflow.screen.cells import sigmoid
from papflow.specs.recipes import Blend, Limits

KEPT = 0.97  # of the labelled nuclei that have a peak at all
CLEAR_PEAK, CLEARLY_EPITHELIAL = 0.4, 0.15  # neither limit is ever stricter
MOST_FALSE = 0.05
LEAST_CLOSER, MOST_CLOSER = -1.1, 200  # a probability of a quarter, and cells of a file
LEAST_GAIN = 0.03  # of the log loss, for a closer look to be worth its time
Z_95 = 1.645


def finding_limits(peak: Floats, epithelial: Floats) -> Limits:
    if not len(peak):
        return Limits()
    return Limits(
        nucleus=min(passing(peak, KEPT), CLEAR_PEAK),
        epithelial=min(passing(epithelial, 0.995), CLEARLY_EPITHELIAL),
    )


def calibrate(
    limits: Limits, first: Floats, second: Floats | None, abnormal: Bools, sensitivity: float
) -> Limits:
    """From both networks' logits. Probabilities take normal and abnormal for equally common."""
    if abnormal.all() or not abnormal.any():
        return limits
    (slope,), offset = _fitted(first[:, None], abnormal)
    slope = max(slope, 0.05)  # a network that has learnt nothing must not be turned upside down
    logits, blend = slope * first + offset, None
    if second is not None:
        (one, other), shift = _fitted(both := np.column_stack([logits, second]), abnormal)
        tried = Blend(LEAST_CLOSER, MOST_CLOSER, one, other, shift)
        blended = np.where(logits > tried.least, both @ [one, other] + shift, logits)
        gain = _loss(logits, abnormal) - _loss(blended, abnormal)
        if min(one, other) > 0 and gain > max(LEAST_GAIN * _loss(logits, abnormal), 0.005):
            logits, blend = blended, tried
    middle, high = np.quantile(logits[~abnormal], [0.5, 0.95]).tolist()
    p = sigmoid(logits)
    return replace(
        limits,
        slope=slope,
        offset=offset,
        threshold=flag_threshold(p[abnormal], p[~abnormal], sensitivity),
        normal_mean=middle,
        normal_sd=max((high - middle) / Z_95, -middle / 4, 0.5),
        blend=blend,
    )


def _fitted(logits: Floats, abnormal: Bools) -> tuple[list[float], float]:
    model = LogisticRegression(class_weight="balanced").fit(logits, abnormal)
    return model.coef_[0].tolist(), float(model.intercept_[0])


def _loss(logits: Floats, abnormal: Bools) -> float:
    return float(log_loss(abnormal, sigmoid(logits)))


def flag_threshold(abnormal: Floats, normal: Floats, sensitivity: float) -> float:
    """Cells that are more likely abnormal than not are flagged too, while few normal ones are."""
    return min(passing(abnormal, sensitivity), max(0.5, float(np.quantile(normal, 1 - MOST_FALSE))))


def passing(values: Floats, share: float) -> float:
    """The highest of the values that a new one reaches with this probability, or the least."""
    return float(np.sort(values)[max(int((1 - share) * (len(values) + 1) + 1e-9) - 1, 0)])
