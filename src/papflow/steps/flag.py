"""Classify the nuclei that each run found in its test fields, and match them with the labels."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.spatial import KDTree

from papflow.files import write_json
from papflow.inference.classifier import Classifier
from papflow.progress import Progress
from papflow.screen.fit import WITHIN, flag_threshold
from papflow.steps.images import samples_of
from papflow.steps.job import Job, run
from papflow.vectors import read_vectors, write_vectors


def main(job: Job) -> None:
    args, samples, y, normal = job.args, samples_of(job), job.column("y"), job.args["normal"]
    found = read_vectors(Path(args["detect"], "found.parquet"))
    points = np.column_stack([found["across"], found["down"]])
    p, flagged = np.zeros(len(points)), np.zeros(len(points), np.int8)
    thresholds, progress = {}, Progress(len(points), job.say)
    for name, recipe in args["recipes"].items():
        held_out = read_vectors(Path(args["classify"], f"{name}.parquet"))
        abnormal = held_out["vote"][y[held_out["sample"]] >= normal, normal:].sum(axis=1)
        thresholds[name] = flag_threshold(abnormal, args["sensitivity"])
        rows = np.flatnonzero(found["run"].astype(str) == name)
        cells = [
            replace(samples[found["field"][i]], across=points[i, 0], down=points[i, 1], plane=-1)
            for i in rows
        ]
        # No cell is refused in screening, so the gate has no say in these figures.
        answers = Classifier(recipe, Path(), job.threads).assess(
            cells, lambda cell: (cell.read(), cell.mpp), gated=False
        )
        p[rows] = [np.asarray(one)[normal:].sum() for one, _ in progress.over(answers)]
        flagged[rows] = p[rows] >= thresholds[name]
    write_json(job.out / "thresholds.json", thresholds)
    write_vectors(job.out / "found.parquet", **found, p_abnormal=p, flagged=flagged)

    # Fields lie far apart on a third axis, so that one search serves them all.
    _, field = np.unique([sample.location for sample in samples], return_inverse=True)
    zoom = np.array([[sample.zoom] for sample in samples])
    labels = np.column_stack([zoom * [[s.across, s.down] for s in samples], 1000 * field])
    peaks = np.column_stack([zoom[found["field"]] * points, 1000 * field[found["field"]]])
    distance, nearest = KDTree(peaks).query(labels)
    tested = np.flatnonzero(np.isin(job.column("fold").astype(str), list(thresholds)))
    nearest = np.where(distance <= WITHIN, nearest, -1)[tested]
    write_vectors(job.out / "labels.parquet", sample=tested, field=field[tested], nearest=nearest)


if __name__ == "__main__":
    run(main)
