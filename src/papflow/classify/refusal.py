"""Refuse images that are blank, blurred or unlike those that a model was fitted on."""

from functools import cache

import numpy as np

from papflow.classify.head import Arrays
from papflow.io.arrays import Array, Floats, Ints

REASONS = {
    "blank": "blank: nothing stands out from the background",
    "blurred": "blurred: far less sharp than the training images",
    "unfamiliar": "unfamiliar: unlike the images that the model was trained on",
}
LEAST_CONTRAST = 1.0  # grey levels; holds even if the training set has blank images itself
SHRINKAGE = 0.1


def _damped(features: Floats) -> Floats:
    """Like a logarithm, so that a response that is missing counts as much as one too strong."""
    return np.asarray(np.arcsinh(20 * features.astype(np.float64)))


def _whitening(features: Floats) -> dict[str, Array]:
    """Mahalanobis distance, with the covariance shrunk so that few rows are enough."""
    features = _damped(features)
    mean, spread = features.mean(axis=0), features.std(axis=0)
    spread = np.maximum(spread, max(0.05 * float(np.median(spread)), 1e-6))
    standard = (features - mean) / spread
    covariance = (1 - SHRINKAGE) * standard.T @ standard / len(standard)
    values, vectors = np.linalg.eigh(covariance + SHRINKAGE * np.eye(len(mean)))
    return {"mean": mean, "whiten": vectors / np.sqrt(values) / spread[:, None]}


def distance(limits: Arrays, features: Floats) -> Floats:
    return np.asarray(
        np.linalg.norm((_damped(features) - limits["mean"]) @ limits["whiten"], axis=1)
    )


class LimitFitter:
    """For all of a study's runs, whose sets of folds recur."""

    def __init__(self, features: Floats, quality: Floats, fold: Ints) -> None:
        self.features, self.quality, self.fold = features, quality, fold
        self._whitening = cache(lambda folds: _whitening(features[np.isin(fold, folds)]))

    def fit(self, rows: Ints) -> dict[str, Array]:
        """Set the limit from how far each fold lies from the others, as a new patient's will."""
        folds = tuple(np.unique(self.fold[rows]).tolist())
        held_out = np.concatenate(
            [
                distance(
                    self._whitening(folds[:at] + folds[at + 1 :]), self.features[self.fold == k]
                )
                for at, k in enumerate(folds)
            ]
        )
        return self._whitening(folds) | _limits(held_out, self.quality[rows])


def _limits(held_out: Floats, quality: Floats) -> dict[str, Array]:
    # The second term keeps stray pictures among the training images from widening the limit.
    limit = min(1.03 * np.quantile(held_out, 0.98), 3 * np.median(held_out))
    contrast, sharpness = np.quantile(quality, 0.02, axis=0)
    return {
        "limit": np.array(limit),
        "least_contrast": np.array(max(0.4 * contrast, LEAST_CONTRAST)),
        "least_sharpness": np.array(0.85 * sharpness),
    }


def refusals(limits: Arrays, features: Floats, quality: Floats) -> list[str]:
    """For each image a key of REASONS, or nothing if it can be assessed."""
    failed = [
        quality[:, 0] < limits["least_contrast"],
        quality[:, 1] < limits["least_sharpness"],
        ~(distance(limits, features) <= limits["limit"]),
    ]
    return list(np.select(failed, list(REASONS), "").tolist())
