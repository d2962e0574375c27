"""For each run, learn what its images look like, and record which test rows it would refuse."""

import numpy as np

from papflow.classify.gate import fit_gate, refusals
from papflow.data.roles import roles
from papflow.files import write_json
from papflow.steps.job import Job, run
from papflow.vectors import join_features


def main(job: Job) -> None:
    fold = job.column("fold")
    quality = np.column_stack([job.column("contrast"), job.column("sharpness")])
    refused: dict[int, str] = {}
    for name, folders in job.args["features"].items():
        features = join_features(*folders)[0]["features"]
        rows = roles(fold, name)
        seen = np.concatenate([rows.train, rows.validation])
        gate = fit_gate(features[seen], quality[seen], fold[seen])
        np.savez(job.out / f"{name}.npz", allow_pickle=False, **gate)
        reasons = refusals(gate, features[rows.test], quality[rows.test])
        refused |= {int(row): why for row, why in zip(rows.test, reasons, strict=True) if why}
    write_json(job.out / "refused.json", refused)


if __name__ == "__main__":
    run(main)
