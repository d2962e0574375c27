"""SLIC superpixels as a graph on their mean colours, and minimum cuts of that graph."""

from functools import cached_property

import maxflow
import numpy as np
from skimage.segmentation import slic

from papflow.io.arrays import Array, Bools, Floats

BOUNDARY_WEIGHT = 50
MOST_CUTS = 12
SURE = 3  # colour alone never gives greater log odds; neighbouring cells share their colours
COMPONENTS = 3  # Gaussians for each side
NOISE = 2.0  # variance in CIELAB units that is added to each, or a flat colour would rule all out


class Superpixels:
    def __init__(self, lab: Floats, count: int) -> None:
        # slic stretches its input to the range 0 to 1, so compactness is relative to the contrast.
        labels = slic(lab - lab.mean(axis=(0, 1)), count, 0.25, 4, convert2lab=False, start_label=0)
        self.labels = np.unique(labels, return_inverse=True)[1].reshape(labels.shape)
        self.area = np.bincount(self.labels.ravel())
        self.colour = np.column_stack([self.mean(lab[..., c]) for c in range(3)])

    def mean(self, values: Array) -> Floats:
        return np.asarray(np.bincount(self.labels.ravel(), values.ravel()) / self.area)

    @cached_property
    def boundaries(self) -> tuple[Array, Array, Array]:
        """Each pair of neighbours, and the cost of a cut between them: low across an edge."""
        one = np.concatenate([self.labels[:-1].ravel(), self.labels[:, :-1].ravel()])
        other = np.concatenate([self.labels[1:].ravel(), self.labels[:, 1:].ravel()])
        pairs = np.minimum(one, other) * len(self.area) + np.maximum(one, other)
        pairs, length = np.unique(pairs[one != other], return_counts=True)
        first, second = np.divmod(pairs, len(self.area))
        step = ((self.colour[first] - self.colour[second]) ** 2).sum(axis=1)
        scale = 2 * step.sum() / max(len(step), 1) + 1e-6
        return first, second, BOUNDARY_WEIGHT * length * np.exp(-step / scale)


def _log_density(colour: Floats, members: Floats, weights: Floats) -> Floats:
    mean = weights @ members / weights.sum()
    covariance = (weights * (members - mean).T) @ (members - mean) / weights.sum()
    covariance += NOISE * np.eye(3)
    distance = ((colour - mean) @ np.linalg.inv(covariance) * (colour - mean)).sum(axis=1)
    return np.asarray(-(distance + np.linalg.slogdet(covariance)[1]) / 2)


def bayes_odds(graph: Superpixels, foreground: Bools, background: Bools) -> Floats:
    """Log odds of foreground for each pixel, from one Gaussian for the colour of each seed."""
    fore, back = (
        _log_density(graph.colour, graph.colour, graph.mean(seed) * graph.area + 1e-9)
        for seed in (foreground, background)
    )
    return np.asarray(np.clip(fore - back, -SURE, SURE)[graph.labels])


def _mixture(graph: Superpixels, side: Bools) -> Floats:
    """Log density under a mixture fitted to one side: parted by lightness, then refined once."""
    colour, area = graph.colour[side], graph.area[side].astype(float)
    part = np.argsort(np.argsort(colour[:, 0])) * COMPONENTS // len(colour)
    for _ in range(2):
        logs = np.array(
            [
                _log_density(graph.colour, colour[part == k], area[part == k])
                + np.log(area[part == k].sum() / area.sum())
                for k in np.unique(part)
            ]
        )
        part = logs[:, side].argmax(axis=0)
    return np.asarray(np.logaddexp.reduce(logs, axis=0))


def grabcut(graph: Superpixels, start: Bools, prior: Floats, among: Bools, gain: float) -> Bools:
    """Refit the mixtures and cut again until nothing changes.

    `prior` is each pixel's log odds before its colour is seen, `among` limits where the
    background's colours are learnt, and `gain` weighs all that against the boundary.
    """
    inside, odds, counted = graph.mean(start) > 0.5, graph.mean(prior), graph.mean(among) > 0.5
    first, second, cost = graph.boundaries
    seen: list[bytes] = []
    while inside.tobytes() not in seen and len(seen) < MOST_CUTS:
        if not inside.any() or not (counted & ~inside).any():
            break
        seen.append(inside.tobytes())
        evidence = _mixture(graph, inside) - _mixture(graph, counted & ~inside)
        pull = (np.clip(evidence, -SURE, SURE) + odds) * graph.area * gain
        cut = maxflow.Graph[float]()
        nodes = cut.add_nodes(len(pull))
        cut.add_edges(first, second, cost, cost)
        cut.add_grid_tedges(nodes, np.maximum(-pull, 0), np.maximum(pull, 0))
        cut.maxflow()
        inside = cut.get_grid_segments(nodes)
    return np.asarray(inside[graph.labels])
