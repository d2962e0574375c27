"""Fit one run's projection and head on the rows that it may see, and score its test rows."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from papflow.classify.fit import fit_head
from papflow.classify.head import probabilities, project
from papflow.classify.pca import fit_projection
from papflow.data.partition import Partition, trainable
from papflow.io.arrays import Array, Floats, Ints
from papflow.io.store import Index
from papflow.io.vectors import write_vectors
from papflow.specs.steps import Classify, Run


@dataclass
class FittedRun:
    run: Run
    rows: Partition
    projection: dict[str, Array]
    head: dict[str, Array]
    validation: Floats  # probabilities, from before the head was refitted on those rows
    test: dict[str, Floats]  # each voter's, and the vote's


def fit_run(
    run: Run,
    index: Index,
    features: Floats,
    widths: list[int],
    y: Ints,
    rows: Partition,
    settings: Classify,
    threads: int,
) -> FittedRun:
    """The features of the originals come first, in the table's order, and then any copies'."""
    training = trainable(index, rows.train, y, settings.balance)
    blocks = widths if settings.pca.per_network else [sum(widths)]
    x = features[training]
    projection = fit_projection(x, settings.pca.variance, blocks)
    x = project(projection, x)
    validation = project(projection, features[rows.validation]), y[rows.validation]
    head, held_out = fit_head(
        (x, y[index.row[training]]), validation, settings.head, settings.seed, threads
    )
    test = probabilities(head, project(projection, features[rows.test])) if len(rows.test) else {}
    return FittedRun(run, rows, projection, head, held_out, test)


def write_runs(folder: Path, runs: list[FittedRun]) -> None:
    for one in runs:
        np.savez(folder / f"projection-{one.run}.npz", allow_pickle=False, **one.projection)
        np.savez_compressed(folder / f"head-{one.run}.npz", allow_pickle=False, **one.head)
        validation = folder / f"validation-{one.run}.parquet"
        write_vectors(validation, row=one.rows.validation, vote=one.validation)
    tested = [
        {"row": one.rows.test, "run": np.full(len(one.rows.test), int(one.run))} | one.test
        for one in runs
        if one.test
    ]
    columns = {key: np.concatenate([part[key] for part in tested]) for key in tested[0]}
    order = np.argsort(columns["row"])
    write_vectors(folder / "predictions.parquet", **{k: v[order] for k, v in columns.items()})
