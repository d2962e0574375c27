"""Fit a nucleus detector for each run, and find the nuclei in the fields that it held out."""

from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import numpy as np

from papflow.arrays import Array, Bools, Floats
from papflow.data.roles import Roles, roles
from papflow.inference.runtime import Stage
from papflow.parallel import in_threads, one_thread_each
from papflow.progress import Progress
from papflow.screen import detect, fit
from papflow.screen.tiles import Tile, tiles_of
from papflow.steps.images import samples_of
from papflow.steps.job import Job, run
from papflow.vectors import write_vectors

T = TypeVar("T")
Run = int | str
Head = dict[str, Array]


class Fields:
    """The tiles that hold labels. A field goes by the number of its first sample."""

    def __init__(self, job: Job) -> None:
        self.job, self.samples = job, samples_of(job)
        self.network = Stage(Path(job.args["network"]), threads=1)
        self.rows = defaultdict(list)
        first: dict[str, int] = {}
        for row, sample in enumerate(self.samples):
            self.rows[first.setdefault(sample.location, row)].append(row)
        self.labels = np.array([[s.across * s.zoom, s.down * s.zoom] for s in self.samples])
        self.tiles = [
            (field, tile)
            for field, rows in self.rows.items()
            for tile in tiles_of(self.samples[field].scan(), self.samples[field].zoom)
            if tile.holds(self.labels[rows], slack=1).any()
        ]
        self.progress = Progress(2 * len(self.tiles), job.say)

    def each(self, work: Callable[[int, Tile], T]) -> list[tuple[int, T]]:
        """What the work gives for each tile, with the tile's field."""
        fields, tiles = zip(*self.tiles, strict=True)
        results = in_threads(work, fields, tiles, workers=self.job.threads)
        return list(zip(fields, self.progress.over(results), strict=True))

    def examples(self, field: int, tile: Tile) -> tuple[Floats, Bools]:
        sample = self.samples[field]
        maps = detect.maps_of(self.network, sample.scan(), sample.zoom, tile)
        small = tile.read(sample.scan(), sample.zoom, detect.CELL)
        rng = np.random.default_rng([self.job.args["seed"], int(sample.content[:8], 16), *tile.box])
        return fit.examples(maps, small, tile, self.labels[self.rows[field]], rng)


def fit_heads(fields: Fields, sides: dict[Run, Roles]) -> dict[Run, Head]:
    drawn, heads = fields.each(fields.examples), {}
    for name, side in sides.items():
        x, y = zip(*(pair for field, pair in drawn if field in side.train), strict=True)
        heads[name] = fit.fit_detector(
            np.concatenate(x), np.concatenate(y), fields.job.args["seed"]
        )
    return heads


def find_peaks(
    fields: Fields, sides: dict[Run, Roles], heads: dict[Run, Head]
) -> dict[tuple[Run, int], Floats]:
    """For each run and each field that it didn't train on, rows of x, y and score."""

    def search(field: int, tile: Tile) -> dict[Run, Floats]:
        sample = fields.samples[field]
        names = [name for name, side in sides.items() if field not in side.train]
        if not names or tile.is_glass(sample.scan(), sample.zoom):
            return {}
        maps = detect.maps_of(fields.network, sample.scan(), sample.zoom, tile)
        return {name: np.column_stack(detect.find(heads[name], maps, tile)) for name in names}

    peaks: dict[tuple[Run, int], Floats] = defaultdict(lambda: np.empty((0, 3)))
    for field, found in fields.each(search):
        for name, rows in found.items():
            peaks[name, field] = np.vstack([peaks[name, field], rows])
    return peaks


def main(job: Job) -> None:
    fields, fold = Fields(job), job.column("fold")
    sides = {name: roles(fold, name) for name in job.args["runs"]}
    with one_thread_each():
        heads = fit_heads(fields, sides)
        peaks = find_peaks(fields, sides, heads)
    tested = [np.empty((0, 4))]
    for name, side in sides.items():
        best = [
            fit.best_near(fields.labels[rows], peaks[name, field][:, :2], peaks[name, field][:, 2])
            for field, rows in fields.rows.items()
            if field in side.validation
        ]
        least = heads[name]["least"] = np.array(fit.least_score(np.concatenate(best)))
        np.savez(job.out / f"{name}.npz", allow_pickle=False, **heads[name])
        for field in (field for field in fields.rows if field in side.test):
            sample, rows = fields.samples[field], peaks[name, field]
            rows = rows[rows[:, 2] >= least]
            points = rows[detect.distinct(rows[:, :2], rows[:, 2]), :2]
            points = detect.in_scan(points, sample.scan(), sample.zoom)
            tested.append(np.column_stack([np.tile([name, field], (len(points), 1)), points]))
    table = dict(
        zip(("run", "field", "across", "down"), np.vstack(tested).astype(int).T, strict=True)
    )
    write_vectors(job.out / "found.parquet", **table)


if __name__ == "__main__":
    run(main)
