"""Write one feature vector for each image, and a fine-tuned network's own class scores."""

import numpy as np

from papflow.imaging.batches import Versions
from papflow.imaging.measure import colour_statistics
from papflow.inference.forward import load_stages
from papflow.inference.runtime import Forward, in_chunks
from papflow.progress import Progress
from papflow.steps.job import Job, run
from papflow.vectors import write_vectors


def main(job: Job) -> None:
    args = job.args
    source, workers = Versions.open(args["images"]), 1
    stages: list[Forward] = [colour_statistics]
    if "stages" in args:
        stages, workers = load_stages(args["stages"], args["size"], job.gpu, job.threads)
    sample, copy = source.rows()
    parts, views = (source.originals, source.copies), args.get("views", 1)
    chunks = (one for part in parts for one in in_chunks(stages, part, views, workers))
    features = np.concatenate(list(Progress(len(sample), job.say).over(chunks, len)))
    write_vectors(job.out / "features.parquet", sample=sample, copy=copy, features=features)
    if "scores" in args:
        layer = np.load(args["scores"])
        write_vectors(job.out / "scores.parquet", scores=features @ layer["kernel"] + layer["bias"])


if __name__ == "__main__":
    run(main)
