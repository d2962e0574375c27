"""Fit the detector's head and both thresholds, from fields in which not every cell is labelled.

An unlabelled place is only probably no nucleus. So such places are drawn in proportion to the
labels, which keeps a thinly labelled field from teaching the detector to miss cells, and no
threshold goes by precision.
"""

import warnings

import cv2
import numpy as np
from scipy.spatial import KDTree
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier

from papflow.io.arrays import Array, Bools, Floats, Pixels
from papflow.screen.detect import FAINTEST, places
from papflow.screen.tiles import Tile

WITHIN = 16  # px; a nucleus is found if a peak lies this near to its label
ON = 9  # px; places this near to a label are on its nucleus
MOST_ROWS = 200_000
UPDATES = 2500


def examples(
    maps: Floats, small: Pixels, tile: Tile, labels: Floats, rng: np.random.Generator
) -> tuple[Floats, Bools]:
    """Places on labelled nuclei, beside them, and elsewhere. `small` has a pixel for each place."""
    spots = places(tile, *np.indices(maps.shape[:2]).reshape(2, -1))
    distance = np.where(tile.holds(spots), KDTree(labels).query(spots)[0], np.nan)
    beside = np.flatnonzero((distance > WITHIN) & (distance < 2 * WITHIN))
    grey = cv2.cvtColor(small, cv2.COLOR_RGB2GRAY).astype(np.float32)
    dark = cv2.GaussianBlur(grey, (0, 0), 3) - cv2.GaussianBlur(grey, (0, 0), 1)
    # Dark spots, such as white blood cells and debris, are what it must learn to pass over.
    odds = (np.maximum(dark.ravel(), 0) + 1) * (distance > WITHIN)
    count = min(22 * int(tile.holds(labels).sum()), int(np.count_nonzero(odds)))
    others = rng.choice(len(odds), count, False, odds / odds.sum()) if count else beside[:0]
    rows = np.r_[np.flatnonzero(distance < ON), others, rng.permutation(beside)[::6]]
    return maps.reshape(len(spots), -1)[rows].astype(np.float16), distance[rows] < ON


def fit_detector(x: Floats, y: Bools, seed: int) -> dict[str, Array]:
    rows = np.random.default_rng(seed).permutation(len(y))[:MOST_ROWS]
    x, y = x[rows].astype(np.float32), y[rows]
    mean, spread = x.mean(axis=0), x.std(axis=0) + 0.01
    batch = min(256, len(y))
    epochs = min(60, -(-UPDATES * batch // len(y)))
    network = MLPClassifier((64,), alpha=0.05, batch_size=batch, max_iter=epochs, random_state=seed)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        network.fit((x - mean) / spread, y)  # stopped early, or it would learn the missing labels
    hidden = network.coefs_[0] / spread[:, None]
    return {
        "hidden": hidden,
        "hidden_bias": network.intercepts_[0] - mean @ hidden,
        "score": network.coefs_[1],
        "score_bias": network.intercepts_[1],
        "least": np.array(FAINTEST),
    }


def best_near(labels: Floats, points: Floats, scores: Floats) -> Floats:
    """For each label the highest score within reach, or 0."""
    near = KDTree(points).query_ball_point(labels, WITHIN)
    return np.array([scores[rows].max(initial=0) for rows in near])


def least_score(best: Floats) -> float:
    """Keep 98.5% of the validation nuclei that have a peak at all, and any fairly clear peak."""
    return min(_passing(best[best > 0], 0.985), 0.3) if best.any() else FAINTEST


def flag_threshold(p_abnormal: Floats, sensitivity: float) -> float:
    """From abnormal validation cells. A cell that is more likely abnormal than not is flagged."""
    return min(_passing(p_abnormal, sensitivity), 0.5)


def _passing(values: Floats, share: float) -> float:
    """The highest of the values that a new one reaches with this probability, or the least."""
    return float(np.sort(values)[max(int((1 - share) * (len(values) + 1) + 1e-9) - 1, 0)])
