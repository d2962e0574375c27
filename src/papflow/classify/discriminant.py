"""Linear discriminant analysis with a ridge, for more features than there are rows.

It has a closed form, so all ridges share one pass over the rows. Classes count equally.
"""

from collections.abc import Iterator

import numpy as np
from scipy.linalg import solve

from papflow.io.arrays import Floats, Ints


def discriminants(x: Floats, y: Ints, ridges: list[float]) -> Iterator[tuple[Floats, Floats]]:
    """Weights and biases, for each ridge on the diagonal of the scatter within classes."""
    means = np.stack([x[y == k].mean(axis=0, dtype=np.float64) for k in range(y.max() + 1)])
    wide = len(x) < x.shape[1]  # then the Woodbury identity gives a smaller system
    if wide:
        within = x - means[y]
        scatter = within @ within.T
    else:
        scatter = np.zeros((x.shape[1], x.shape[1]))
        for start in range(0, len(x), 4096):  # so that few rows are ever in float64
            within = x[start : start + 4096] - means[y[start : start + 4096]]
            scatter += within.T @ within
    for ridge in ridges:
        steadied = scatter + ridge * np.eye(len(scatter))
        weights = solve(steadied, within @ means.T if wide else means.T, assume_a="pos").T
        weights = len(x) * ((means - weights @ within) / ridge if wide else weights)
        yield weights, -0.5 * (weights * means).sum(axis=1)
