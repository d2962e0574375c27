"""Join focal planes into one picture, in which each small square comes from its sharpest plane."""

from collections.abc import Iterable
from itertools import pairwise

import cv2
import numpy as np

from papflow.io.arrays import Floats, Pixels

PATCH = 32  # px; about a normal nucleus at 40×


def sharpest(planes: Iterable[Pixels]) -> tuple[Pixels, Pixels]:
    """The picture, and the plane of each patch. Two planes at a time are in memory."""
    others = iter(planes)
    picture = np.array(next(others))
    best = _detail(picture)
    chosen = np.zeros(best.shape, np.uint8)
    for number, plane in enumerate(others, start=1):
        detail = _detail(plane)
        better = detail > best
        best[better], chosen[better] = detail[better], number
        where = better.repeat(PATCH, 0).repeat(PATCH, 1)[: len(plane), : plane.shape[1]]
        cv2.copyTo(plane, where.astype(np.uint8), picture)
    return picture, chosen


def _detail(plane: Pixels) -> Floats:
    """Smoothed before, against the sensor's noise, and after, so that a nucleus keeps one plane."""
    grey = cv2.cvtColor(plane, cv2.COLOR_RGB2GRAY).astype(np.float32)
    energy = np.square(cv2.Laplacian(cv2.GaussianBlur(grey, (0, 0), 1), -1))
    energy = np.pad(energy, [(0, -side % PATCH) for side in energy.shape])
    means = cv2.resize(energy, None, fx=1 / PATCH, fy=1 / PATCH, interpolation=cv2.INTER_AREA)
    return np.asarray(cv2.GaussianBlur(means, (3, 3), 0.6), np.float32)


def one_place(pictures: Iterable[Pixels]) -> bool:
    """Whether they could be focal planes: seen from afar, each is much like the one before."""
    small = (cv2.resize(one, (32, 32), interpolation=cv2.INTER_AREA) for one in pictures)
    greys = [picture.mean(axis=2).ravel() for picture in small]
    return all(
        np.abs(one - other).max() < 4
        or (min(one.std(), other.std()) > 0 and np.corrcoef(one, other)[0, 1] > 0.8)
        for one, other in pairwise(greys)
    )
