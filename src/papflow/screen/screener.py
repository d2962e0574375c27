"""A screener's model folder at work on one tile."""

import threading
from dataclasses import dataclass

import numpy as np

from papflow.classify.refusal import REASONS
from papflow.imaging.windows import around
from papflow.io.arrays import Floats
from papflow.io.images.scan import MPP_RANGE, Scan, UnreadableError
from papflow.models.classifier import Classifier, Image
from papflow.models.formats import ScreenerModel
from papflow.runtime.network import Device, Network
from papflow.screen import detect
from papflow.screen.tiles import Tile
from papflow.specs.errors import PapflowError

STATUSES = ["", *REASONS]
_DETECTING = threading.Semaphore(3)  # each takes half a gigabyte, however many cores there are


@dataclass
class Cells:
    """A row for each: x and y in the scan's own pixels, peak, status, plane and probabilities."""

    rows: Floats
    normal: int  # how many classes are
    threshold: float

    def __post_init__(self) -> None:
        self.points, self.p = self.rows[:, :2].astype(int), self.rows[:, 5:]
        self.status, self.plane = self.rows[:, 3:5].astype(int).T
        self.p_abnormal = self.p[:, self.normal :].sum(axis=1)
        self.flagged = self.p_abnormal >= self.threshold


class Screener:
    def __init__(self, model: ScreenerModel, mpp: float | None, device: Device) -> None:
        """`mpp` is the scale of its training fields, for a model that doesn't know it."""
        self.model, self.recipe, self.classes = model, model.recipe, model.classes
        self.mpp, self.threads = self.recipe.mpp or mpp, device.threads
        if mpp and not (mpp == self.mpp and MPP_RANGE[0] <= mpp <= MPP_RANGE[1]):
            known = (
                f"this model works at {self.mpp:g}" if self.recipe.mpp else "cells need about 0.25"
            )
            raise PapflowError(f"--model-mpp is {mpp:g}, but {known}. Correct it, or leave it out.")
        # Tiles are spread over the cores, which is quicker than spreading each network.
        share = device.shared_by(device.threads)
        self.classifier = Classifier(self.recipe.classifier, share)
        self.network = Network(self.recipe.detector, share)
        self.head = dict(np.load(self.recipe.detector_head))

    def zoom(self, mpp: float | None, slide: bool) -> float:
        if mpp and not MPP_RANGE[0] <= mpp <= MPP_RANGE[1]:
            raise UnreadableError(f"{mpp:g} microns per pixel is no scale for cells; correct it")
        if slide and not self.mpp:
            raise UnreadableError(
                "the model's training fields had no scale, so a slide cannot be matched to them; "
                "give their microns per pixel with --model-mpp"
            )
        if slide and not mpp:
            raise UnreadableError("it does not state its microns per pixel; give them with --mpp")
        return mpp / self.mpp if mpp and self.mpp else 1.0

    def search(self, scan: Scan, zoom: float, tile: Tile) -> list[list[float]]:
        """Rows for `Cells`."""
        if tile.is_glass(scan, zoom):
            return []
        with _DETECTING:
            maps = detect.maps_of(self.network, scan, zoom, tile)
            peaks, scores = detect.find(self.head, maps, tile)
            del maps
        points, rows = detect.in_scan(peaks, scan, zoom).tolist(), []

        def read(point: list[float]) -> Image:
            return Image(around(scan, zoom, point[0], point[1], self.recipe.crop), self.mpp)

        answers = self.classifier.assess(points, read)
        for (x, y), score, answer in zip(points, scores.tolist(), answers, strict=True):
            status, plane = STATUSES.index(answer.reason), scan.plane_at(int(x), int(y))
            rows.append([x, y, score, status, plane, *np.asarray(answer.p).tolist()])
        return rows

    def cells(self, tiles: list[Floats], zoom: float) -> Cells:
        """All of one scan's cells, each once, from the top down."""
        rows = np.concatenate([np.empty(0), *map(np.ravel, tiles)]).reshape(
            -1, 5 + len(self.classes)
        )
        rows = rows[np.lexsort(rows[:, :2].T)]
        rows = rows[detect.distinct(rows[:, :2] * zoom, rows[:, 2])]
        return Cells(rows, self.recipe.normal, self.recipe.threshold)
