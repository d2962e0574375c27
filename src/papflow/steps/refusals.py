"""For each run, learn what its images look like, and record which test rows it would refuse."""

import numpy as np

from papflow.classify.refusal import LimitFitter, refusals
from papflow.features.stored import join_features
from papflow.io.files import write_json
from papflow.specs.steps import Refusals
from papflow.steps.job import Job, run


def main(inputs: Refusals, job: Job) -> None:
    fold = job.table["fold"]
    quality = np.column_stack([job.table["contrast"], job.table["sharpness"]])
    refused: dict[int, str] = {}
    features = join_features(*inputs.features).values
    fitter = LimitFitter(features[: len(fold)], quality, fold)
    for name in inputs.runs:
        rows = job.table.partition(name)
        limits = fitter.fit(np.concatenate([rows.train, rows.validation]))
        np.savez(job.out / f"{name}.npz", allow_pickle=False, **limits)
        reasons = refusals(limits, features[rows.test], quality[rows.test])
        refused |= {int(row): why for row, why in zip(rows.test, reasons, strict=True) if why}
    write_json(job.out / "refused.json", refused)


if __name__ == "__main__":
    run(Refusals, main)
