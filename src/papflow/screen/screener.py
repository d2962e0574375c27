"""A screener's model folder at work on one tile."""

import threading
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from papflow.arrays import Floats
from papflow.classify.gate import REASONS
from papflow.errors import PapflowError
from papflow.imaging.base import MPP_RANGE, Scan, UnreadableError
from papflow.imaging.scan import around
from papflow.inference.classifier import Classifier
from papflow.inference.folder import read_model
from papflow.inference.runtime import Stage
from papflow.screen import detect
from papflow.screen.tiles import Tile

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
    def __init__(self, folder: Path, mpp: float | None) -> None:
        """`mpp` is the scale of its training fields, for a model that doesn't know it."""
        self.manifest = read_model(folder, "screener")
        self.recipe, self.classes = self.manifest["recipe"], self.manifest["classes"]
        self.normal = self.recipe["normal"]
        self.mpp: float | None = self.recipe["mpp"] or mpp
        if mpp and not (mpp == self.mpp and MPP_RANGE[0] <= mpp <= MPP_RANGE[1]):
            known = (
                f"this model works at {self.mpp:g}"
                if self.recipe["mpp"]
                else "cells need about 0.25"
            )
            raise PapflowError(f"--model-mpp is {mpp:g}, but {known}. Correct it, or leave it out.")
        # Tiles are spread over the cores, which is quicker than spreading each network.
        self.classifier = Classifier(self.recipe, folder, threads=1)
        self.network = Stage(folder / self.recipe["detector"], threads=1)
        self.head = dict(np.load(folder / self.recipe["detector_head"]))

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
            peaks, scores = detect.find(
                self.head, detect.maps_of(self.network, scan, zoom, tile), tile
            )
        points, side = detect.in_scan(peaks, scan, zoom).tolist(), self.recipe["crop"]
        answers = self.classifier.assess(
            points, lambda p: (around(scan, zoom, p[0], p[1], side), self.mpp)
        )
        return [
            [
                x,
                y,
                score,
                STATUSES.index(why),
                scan.plane_at(int(x), int(y)),
                *np.asarray(p).tolist(),
            ]
            for (x, y), score, (p, why) in zip(points, scores.tolist(), answers, strict=True)
        ]

    def cells(self, tiles: list[Floats], zoom: float) -> Cells:
        """All of one scan's cells, each once, from the top down."""
        rows = np.concatenate([np.empty(0), *map(np.ravel, tiles)]).reshape(
            -1, 5 + len(self.classes)
        )
        rows = rows[np.lexsort(rows[:, :2].T)]
        rows = rows[detect.distinct(rows[:, :2] * zoom, rows[:, 2])]
        return Cells(rows, self.normal, self.recipe["threshold"])
