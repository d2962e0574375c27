"""Find images that are the same picture: flipped, turned, resized or re-encoded."""

from collections.abc import Sequence

import cv2
import numpy as np
from scipy.fft import dctn
from scipy.ndimage import gaussian_filter
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from papflow.imaging.resize import resize
from papflow.io.arrays import Array, Floats, Ints, Pixels

SIDE = 32
NEIGHBOURS = 8
# Correlation of detail. On the public sets, re-encoded copies score over 0.9, second photographs
# of one cell mostly over 0.75, and cells that only look alike up to 0.6.
SAME = 0.8


def thumbnail(image: Pixels) -> Pixels:
    return np.asarray(cv2.cvtColor(resize(image, SIDE), cv2.COLOR_RGB2GRAY))


def duplicate_sets(thumbnails: Pixels, digests: Sequence[str]) -> Ints:
    """A number for each image, shared by copies of one picture."""
    _, first, same_file = np.unique(digests, return_index=True, return_inverse=True)
    pairs, similarity = candidates(thumbnails[first])
    return connected(len(first), pairs[similarity >= SAME])[same_file]


def candidates(thumbnails: Pixels) -> tuple[Ints, Floats]:
    """Each image's nearest neighbours, and how alike the two are at the best of 8 orientations."""
    grey = thumbnails.astype(np.float32)
    # Flips change only the signs of cosine coefficients, and turns swap the two axes.
    spectrum = np.abs(dctn(grey, axes=(1, 2))[:, :6, :6])
    rows, columns = (index[1:] for index in np.triu_indices(6))
    outline = _unit((spectrum + spectrum.swapaxes(1, 2))[:, rows, columns] * (rows + columns))
    ranks = np.arange(1, min(NEIGHBOURS + 1, len(grey)) + 1)
    near: Array = KDTree(outline).query(outline, ranks, distance_upper_bound=0.3)[1]
    pairs = np.column_stack([np.repeat(np.arange(len(grey)), len(ranks)), near.ravel()])
    pairs = pairs[(pairs[:, 1] < len(grey)) & (pairs[:, 0] != pairs[:, 1])]
    # Every cell is a dark spot in a pale disc, so only finer detail tells copies from look-alikes.
    detail = _unit(gaussian_filter(grey, (0, 0.6, 0.6)) - gaussian_filter(grey, (0, 1.5, 1.5)))
    similarity = np.zeros(len(pairs))
    for start in range(0, len(pairs), 4096):
        one, other = detail[pairs[start : start + 4096].T]
        views = [np.rot90(side, k, (1, 2)) for side in (other, other[:, ::-1]) for k in range(4)]
        scores = [np.einsum("nij,nij->n", one, view) for view in views]
        similarity[start : start + 4096] = np.max(scores, axis=0)
    return pairs, similarity


def _unit(values: Array) -> Array:
    length = np.sqrt((values**2).sum(axis=tuple(range(1, values.ndim)), keepdims=True))
    return np.asarray(values / np.maximum(length, 1))


def connected(count: int, pairs: Ints) -> Ints:
    """Number the sets of items that the pairs link."""
    graph = coo_array((np.ones(len(pairs)), tuple(pairs.T)), shape=(count, count))
    return np.asarray(connected_components(graph, directed=False)[1])
