"""Fit the standardising and the principal components that `head.project` applies."""

import numpy as np

from papflow.classify.head import project
from papflow.io.arrays import Array, Floats


def fit_projection(features: Floats, variance: float, widths: list[int]) -> dict[str, Array]:
    """One PCA for each block of so many columns, joined into one matrix."""
    blocks = [_fit_block(part, variance) for part in np.split(features, np.cumsum(widths)[:-1], 1)]
    projection = {key: np.concatenate([one[key] for one in blocks]) for key in ("mean", "scale")}
    if variance < 1:
        from scipy.linalg import block_diag

        projection["components"] = block_diag(*(one["components"] for one in blocks))
    return projection


def _fit_block(features: Floats, variance: float) -> dict[str, Array]:
    spread = features.std(axis=0, dtype=np.float64)
    # A unit that hardly ever fires must not be blown up into the loudest feature.
    floor = max(0.05 * float(np.median(spread)), 1e-6)
    block = {"mean": features.mean(axis=0, dtype=np.float64), "scale": np.maximum(spread, floor)}
    if variance == 1 or not spread.any():
        return block | {"components": np.zeros((1, len(spread)))}
    from sklearn.decomposition import PCA  # slow to import, and most methods skip PCA

    solver = "covariance_eigh" if len(features) > features.shape[1] else "full"
    pca = PCA(variance, svd_solver=solver).fit(project(block, features))
    return block | {"components": pca.components_}
