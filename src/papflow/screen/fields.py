"""The fields that a detector learns from and is tested on, each with its points."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from papflow.data.checked import StudyImage, images_of
from papflow.data.partition import partition
from papflow.data.points import WORKING_MPP
from papflow.data.table import Table
from papflow.imaging.fingerprint import fingerprints, known
from papflow.io.arrays import Floats, Ints, Pixels
from papflow.io.files import user_path, walk
from papflow.io.images.read import open_scan, read_image
from papflow.io.images.scan import Scan, UnreadableError
from papflow.screen.tiles import Tile, tiles_of
from papflow.specs.errors import PapflowError
from papflow.specs.settings import NucleiSettings
from papflow.specs.steps import Run

UNKNOWN = -1  # the class of a nucleus that has no label


@dataclass
class Field:
    source: StudyImage | Path  # the second is an image in which every nucleus is outlined
    zoom: float
    mpp: float | None  # of the scan itself
    points: Floats  # in the scan's own pixels
    classes: Ints
    rows: Ints  # of the sample table
    fold: int

    def scan(self) -> Scan:
        return open_scan(self.source) if isinstance(self.source, Path) else self.source.scan()

    def tiles(self, zoom: float) -> list[Tile]:
        """All of a field's; of a slide's, those that hold labels."""
        tiles, slide = tiles_of(scan := self.scan(), zoom), scan.is_slide
        return [one for one in tiles if not slide or one.holds(self.points * zoom, slack=1).any()]

    @cached_property
    def fingerprints(self) -> Pixels:
        """None for a slide."""
        if (scan := self.scan()).is_slide:
            return np.empty((0, 32), np.uint8)
        return fingerprints(scan.read(0, 0, scan.width, scan.height, 1))


class Fields(NamedTuple):
    train: list[Field]
    validation: list[Field]
    test: list[Field]


def study_fields(table: Table, nuclei: NucleiSettings | None) -> list[Field]:
    images, y, fold = images_of(table), table["y"], table["fold"]
    by_file = defaultdict(list)
    for row, image in enumerate(images):
        by_file[image.location].append(row)
    labelled = []
    for rows in by_file.values():
        first = images[rows[0]]
        points = np.array([[images[row].across, images[row].down] for row in rows])
        mpp, own = first.mpp * first.zoom or None, np.array(rows)
        labelled.append(Field(first, first.zoom, mpp, points, y[own], own, int(fold[own[0]])))
    outlined = _outlined_fields(nuclei, int(fold.max()) + 1) if nuclei else []
    for k in range(fold.max() + 1) if outlined else []:  # a picture lies in one fold
        seen = seen_in([field for field in labelled if field.fold == k])
        for field in compress(outlined, known([one.fingerprints for one in outlined], seen)):
            field.fold = k
    return labelled + outlined


def fields_of(run: Run, every: list[Field]) -> Fields:
    parts = partition(np.array([field.fold for field in every]), run)
    return Fields(*([every[i] for i in part] for part in parts))


def seen_in(fields: list[Field]) -> Pixels:
    return np.vstack([np.empty((0, 32), np.uint8), *(one.fingerprints[:1] for one in fields)])


def _outlined_fields(settings: NucleiSettings, folds: int) -> list[Field]:
    """They go to the folds in turn, by name."""
    root = user_path(settings.source)
    files = {
        part: {file.stem: file for file in sorted(walk(root / part)) if file.name[0] != "."}
        for part in ("images", "nuclei")
        if (root / part).is_dir()
    }
    if len(files) < 2 or len(files["images"]) < folds or files["images"].keys() - files["nuclei"]:
        raise PapflowError(
            f"screener.nuclei: {root} needs {folds} pictures or more in images/, and for each a "
            "mask of the same name in nuclei/."
        )
    pairs = [(image, files["nuclei"][name]) for name, image in files["images"].items()]
    return [_outlined(*pair, settings.mpp, k % folds) for k, pair in enumerate(pairs)]


def _outlined(image: Path, mask: Path, mpp: float, fold: int) -> Field:
    try:
        scan, grey = open_scan(image), read_image(mask).max(axis=2)
        if grey.shape != (scan.height, scan.width) or not 0 < np.mean(grey > grey.max() / 2) < 0.5:
            raise UnreadableError("a mask has its image's size, and white nuclei on black")
    except UnreadableError as error:
        raise PapflowError(f"screener.nuclei: {image}, or its mask: {error}.") from error
    points = cv2.connectedComponentsWithStats((grey > grey.max() / 2).astype(np.uint8))[3][1:]
    unknown = np.full(len(points), UNKNOWN)
    return Field(
        image, mpp / WORKING_MPP, mpp, np.asarray(points, float), unknown, unknown[:0], fold
    )
