"""Segment and measure every cell. True masks play no part, so test rows are treated as new ones."""

import numpy as np

from papflow.arrays import Floats
from papflow.data.checked import Sample
from papflow.errors import PapflowError
from papflow.parallel import in_processes
from papflow.progress import Progress
from papflow.segment.doubt import is_field
from papflow.segment.features import cell_features
from papflow.steps.images import samples_of
from papflow.steps.job import Job, run
from papflow.vectors import write_vectors


def _one(sample: Sample, mpp: float) -> Floats:
    return cell_features(sample.read(), mpp)


def main(job: Job) -> None:
    samples = samples_of(job)
    some = samples[:: max(1, len(samples) // 20)]
    if not some[0].crop and sum(is_field(one.read()) for one in some) > len(some) / 2:
        raise PapflowError(
            "These images are fields of many cells, and measuring needs one cell an image. Use "
            "another method or, for SIPaKMeD, set data.unit to cells."
        )
    scales = job.column("mpp") * job.args["microns"]
    rows = in_processes(_one, samples, scales, workers=job.threads)
    features = np.stack(list(Progress(len(scales), job.say).over(rows)))
    sample = np.arange(len(features))
    write_vectors(job.out / "features.parquet", sample=sample, copy=0 * sample, features=features)


if __name__ == "__main__":
    run(main)
