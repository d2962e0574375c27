"""Write one feature vector for each image, and a fine-tuned network's own class scores."""

import numpy as np

from papflow.imaging.measure import MEASURES
from papflow.inference.forward import load_stages
from papflow.inference.runtime import Forward, in_chunks
from papflow.progress import Progress
from papflow.steps.job import Job, run
from papflow.vectors import write_vectors


def main(job: Job) -> None:
    args = job.args
    stages: list[Forward] = (
        [MEASURES[args["measure"]]]
        if "measure" in args
        else load_stages(args["stages"], job.gpu, job.threads)
    )
    versions = [np.load(args["images"]["originals"], "r")]
    if args["images"]["copies"]:
        versions += list(np.load(args["images"]["copies"], "r").swapaxes(0, 1))
    count = len(versions[0])
    chunks = (chunk for images in versions for chunk in in_chunks(stages, images))
    features = np.concatenate(list(Progress(count * len(versions), job.say).over(chunks, len)))
    copy, sample = np.divmod(np.arange(len(features)), count)
    write_vectors(job.out / "features.parquet", sample=sample, copy=copy, features=features)
    if "scores" in args:
        layer = np.load(args["scores"])
        write_vectors(job.out / "scores.parquet", scores=features @ layer["kernel"] + layer["bias"])


if __name__ == "__main__":
    run(main)
