"""Fit a nucleus detector for each run, and find the nuclei in the fields that it held out."""

from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import numpy as np

from papflow.data.checked import StudyImage
from papflow.data.partition import Partition
from papflow.io.arrays import Array, Bools, Floats
from papflow.io.vectors import write_vectors
from papflow.runtime.network import Device, Network
from papflow.runtime.parallel import in_threads, one_thread_each
from papflow.runtime.progress import Progress
from papflow.screen import detect, fit
from papflow.screen.tiles import Tile, tiles_of
from papflow.specs.steps import Run

T = TypeVar("T")
Head = dict[str, Array]
Peaks = dict[int, Floats]  # for each field, rows of x, y and score


class LabelledFields:
    """The tiles that hold labels. A field goes by the first of its rows in the image table."""

    def __init__(
        self, images: list[StudyImage], network: Path, device: Device, say: Callable[[str], None]
    ) -> None:
        self.images, self.threads = images, device.threads
        self.network = Network(network, device.shared_by(device.threads))
        self.rows = defaultdict(list)
        first: dict[str, int] = {}
        for row, image in enumerate(images):
            self.rows[first.setdefault(image.location, row)].append(row)
        self.labels = np.array([[s.across * s.zoom, s.down * s.zoom] for s in images])
        self.tiles = [
            (field, tile)
            for field, rows in self.rows.items()
            for tile in tiles_of(images[field].scan(), images[field].zoom)
            if tile.holds(self.labels[rows], slack=1).any()
        ]
        self.progress = Progress(2 * len(self.tiles), say)

    def each(self, work: Callable[[int, Tile], T]) -> list[tuple[int, T]]:
        """What the work gives for each tile, with the tile's field."""
        fields, tiles = zip(*self.tiles, strict=True)
        results = in_threads(work, fields, tiles, workers=self.threads)
        return list(zip(fields, self.progress.over(results), strict=True))

    def maps(self, field: int, tile: Tile) -> Floats:
        image = self.images[field]
        return detect.maps_of(self.network, image.scan(), image.zoom, tile)


def train_detectors(
    fields: LabelledFields, runs: dict[Run, Partition], seed: int, out: Path
) -> None:
    """Writes each run's head, and the nuclei that it finds in its test fields."""
    with one_thread_each():
        heads = _fit_heads(fields, runs, seed)
        peaks = _find_peaks(fields, runs, heads)
    found = []
    for run, rows in runs.items():
        least = _least_score(fields, rows, peaks[run])
        head = heads[run] | {"least": np.array(least)}
        np.savez(out / f"{run}.npz", allow_pickle=False, **head)
        for field in sorted(fields.rows.keys() & set(rows.test.tolist())):
            points = _nuclei(fields.images[field], peaks[run][field], least)
            found += [(int(run), field, x, y) for x, y in points]
    run_of, field_of, across, down = np.array(found, int).reshape(-1, 4).T
    write_vectors(out / "found.parquet", run=run_of, field=field_of, across=across, down=down)


def _fit_heads(fields: LabelledFields, runs: dict[Run, Partition], seed: int) -> dict[Run, Head]:
    def examples(field: int, tile: Tile) -> tuple[Floats, Bools]:
        image, labels = fields.images[field], fields.labels[fields.rows[field]]
        small = tile.read(image.scan(), image.zoom, detect.CELL)
        rng = np.random.default_rng([seed, int(image.content[:8], 16), *tile.box])
        return fit.examples(fields.maps(field, tile), small, tile, labels, rng)

    drawn, heads = fields.each(examples), {}
    for run, rows in runs.items():
        x, y = zip(*(pair for field, pair in drawn if field in rows.train), strict=True)
        heads[run] = fit.fit_detector(np.concatenate(x), np.concatenate(y), seed)
    return heads


def _find_peaks(
    fields: LabelledFields, runs: dict[Run, Partition], heads: dict[Run, Head]
) -> dict[Run, Peaks]:
    """Each run's peaks in the fields that it didn't train on."""

    def search(field: int, tile: Tile) -> dict[Run, Floats]:
        image = fields.images[field]
        unseen_by = [run for run, rows in runs.items() if field not in rows.train]
        if not unseen_by or tile.is_glass(image.scan(), image.zoom):
            return {}
        maps = fields.maps(field, tile)
        return {run: np.column_stack(detect.find(heads[run], maps, tile)) for run in unseen_by}

    peaks: dict[Run, Peaks] = {run: dict.fromkeys(fields.rows, np.empty((0, 3))) for run in runs}
    for field, found in fields.each(search):
        for run, more in found.items():
            peaks[run][field] = np.vstack([peaks[run][field], more])
    return peaks


def _least_score(fields: LabelledFields, rows: Partition, peaks: Peaks) -> float:
    best = [
        fit.best_near(fields.labels[labelled], peaks[field][:, :2], peaks[field][:, 2])
        for field, labelled in fields.rows.items()
        if field in rows.validation
    ]
    return fit.least_score(np.concatenate(best))


def _nuclei(field: StudyImage, peaks: Floats, least: float) -> Floats:
    peaks = peaks[peaks[:, 2] >= least]
    points = peaks[detect.distinct(peaks[:, :2], peaks[:, 2]), :2]
    return detect.in_scan(points, field.scan(), field.zoom)
