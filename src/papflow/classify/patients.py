"""From the probabilities of a patient's images to her own.

The worst image must not decide, as the more images she had, the worse she would come out. So a
fixed share of them does: she has a grade or worse as surely as that share of her images, the most
suspicious, have it on average. Twice as many images of the same kinds give the same answer.
"""

import numpy as np

from papflow.data.cases import Cases
from papflow.io.arrays import Floats, Ints

USUAL_SHARE = 0.25  # for a model that has none


def deciding_share(grades: Ints, case: Ints) -> float:
    """In nine abnormal patients of ten, at least this share of the images has her worst grade."""
    cases = Cases.of(case, grades)
    shares = np.bincount(cases.of_row, grades == cases.y[cases.of_row]) / np.bincount(cases.of_row)
    abnormal = shares[cases.y > 0]
    return float(np.quantile(abnormal, 0.1)) if len(abnormal) else USUAL_SHARE


def pool_images(p: Floats, normal: int, share: float) -> Floats:
    """The normal classes become one. With no grades, it is the mean of all her images."""
    if not 0 < normal < p.shape[1]:
        return np.asarray(p.mean(axis=0))
    or_worse = -np.sort(-p[:, : normal - 1 : -1].cumsum(axis=1)[:, ::-1], axis=0)
    weights = np.clip(share * len(p) - np.arange(len(p)), 0, 1)
    return np.asarray(np.maximum(-np.diff(np.r_[1, weights @ or_worse / weights.sum(), 0]), 0))
