"""A fitted classifier as plain arrays: it loads with no pickle and runs with NumPy alone."""

from collections.abc import Mapping

import numpy as np

from papflow.io.arrays import Array, Floats

Arrays = Mapping[str, Array]
KINDS = ("svm", "forest", "logistic", "discriminant")


def softmax(scores: Floats) -> Floats:
    raised = np.exp(scores - scores.max(axis=1, keepdims=True))
    return np.asarray(raised / raised.sum(axis=1, keepdims=True))


def project(projection: Arrays, features: Floats) -> Floats:
    """Standardise, then keep the principal components if there are any."""
    components = projection.get("components")
    width = features.shape[1] if components is None else len(components)
    projected = np.empty((len(features), width), np.float32)
    for start in range(0, len(features), 2048):  # so that few rows are ever in float64
        standard = (features[start : start + 2048] - projection["mean"]) / projection["scale"]
        projected[start : start + 2048] = (
            standard if components is None else standard @ components.T
        )
    return projected


def scores(head: Arrays, kind: str, x: Floats) -> Floats:
    if kind == "forest":
        # Half a vote for each class, so that "no tree said so" is not taken for "impossible".
        return np.asarray(np.log(forest_votes(head, x) + 0.5 / len(head["forest_roots"])))
    return np.asarray(x @ head[f"{kind}_weights"].T + head[f"{kind}_bias"])


def forest_votes(head: Arrays, x: Floats) -> Floats:
    """Walk every row down every tree at once. A leaf points to itself."""
    children, feature = head["forest_children"], head["forest_feature"]
    threshold, votes = head["forest_threshold"], []
    for start in range(0, len(x), 1024):
        chunk = x[start : start + 1024]
        node = np.tile(head["forest_roots"], (len(chunk), 1))
        while True:
            right = np.take_along_axis(chunk, feature[node], axis=1) > threshold[node]
            below = children[node, right.astype(int)]
            if (below == node).all():
                break
            node = below
        votes.append(head["forest_shares"][node].mean(axis=1, dtype=np.float64))
    return np.concatenate(votes)


def probabilities(head: Arrays, x: Floats) -> dict[str, Floats]:
    """Each voter's calibrated probabilities, and under "vote" the head's answer."""
    voters = {
        kind: softmax(scores(head, kind, x) * head[f"{kind}_sharpness"])
        for kind in KINDS
        if f"{kind}_sharpness" in head
    }
    return voters | {"vote": softmax(pool(list(voters.values())) * head["vote_sharpness"])}


def pool(voters: list[Floats]) -> Floats:
    """The log of the mean probability. Calibrating it changes no winner."""
    return np.asarray(np.log(np.mean(voters, axis=0) + 1e-12))
