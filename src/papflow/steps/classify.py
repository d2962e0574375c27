"""For each run, fit the head and predict the test rows."""

import numpy as np

from papflow.classify.fit import fit_head
from papflow.classify.head import probabilities
from papflow.data.roles import roles
from papflow.steps.job import Job, run
from papflow.vectors import read_vectors, write_vectors


def main(job: Job) -> None:
    y, fold = job.column("y"), job.column(job.args["fold"])
    tested = []
    for name in job.args["runs"]:
        table = read_vectors(f"{job.args['pca']}/{name}.parquet")
        x, sample = table["features"], table["sample"]
        training, validation, test = (np.isin(sample, rows) for rows in roles(fold, name))
        head, held_out = fit_head(
            (x[training], y[sample[training]]),
            (x[validation], y[sample[validation]]),
            job.args,
            job.args["seed"],
            job.threads,
        )
        np.savez_compressed(job.out / f"{name}.npz", allow_pickle=False, **head)
        write_vectors(job.out / f"{name}.parquet", sample=sample[validation], vote=held_out)
        if test.any():
            rows = {"sample": sample[test], "run": np.full(test.sum(), name)}
            tested.append(rows | probabilities(head, x[test]))
    columns = {key: np.concatenate([part[key] for part in tested]) for key in tested[0]}
    order = np.argsort(columns["sample"])
    write_vectors(job.out / "predictions.parquet", **{k: v[order] for k, v in columns.items()})


if __name__ == "__main__":
    run(main)
