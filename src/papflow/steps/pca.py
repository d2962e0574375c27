"""For each run, fit the projection on its training rows and apply it to all that it may read."""

import numpy as np

from papflow.classify.head import project
from papflow.classify.pca import fit_projection
from papflow.data.roles import roles, trainable
from papflow.steps.job import Job, run
from papflow.vectors import join_features, write_vectors


def main(job: Job) -> None:
    y, fold = job.column("y"), job.column(job.args["fold"])
    for name, folders in job.args["features"].items():
        table, widths = join_features(*folders)
        own = roles(fold, name).train
        training = trainable(table["sample"], table["copy"], own, y, job.args["balance"])
        blocks = widths if job.args["per_network"] else [sum(widths)]
        projection = fit_projection(table["features"][training], job.args["variance"], blocks)
        np.savez(job.out / f"{name}.npz", allow_pickle=False, **projection)
        table = {key: values[training | (table["copy"] == 0)] for key, values in table.items()}
        table["features"] = project(projection, table["features"])
        write_vectors(job.out / f"{name}.parquet", **table)


if __name__ == "__main__":
    run(main)
