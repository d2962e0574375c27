"""Fit the standardising and the principal components that `head.project` applies."""

import numpy as np
from sklearn.decomposition import PCA

from papflow.arrays import Array, Floats
from papflow.classify.head import project


def fit_projection(features: Floats, variance: float) -> dict[str, Array]:
    spread = features.std(axis=0, dtype=np.float64)
    # A unit that hardly ever fires must not be blown up into the loudest feature.
    floor = max(0.05 * float(np.median(spread)), 1e-6)
    projection = {
        "mean": features.mean(axis=0, dtype=np.float64),
        "scale": np.maximum(spread, floor),
    }
    if variance < 1 and spread.any():
        solver = "covariance_eigh" if len(features) > features.shape[1] else "full"
        pca = PCA(variance, svd_solver=solver).fit(project(projection, features))
        projection["components"] = pca.components_
    return projection
