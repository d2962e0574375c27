"""Store the frozen trunk's output for every image and copy."""

import itertools

import numpy as np

from papflow import hardware
from papflow.imaging.batches import write_array
from papflow.inference.forward import load_stages
from papflow.inference.runtime import halve, in_chunks
from papflow.progress import Progress
from papflow.steps.job import Job, run


def main(job: Job) -> None:
    stages = load_stages(job.args["stages"], job.gpu, job.threads)
    stored = {kind: np.load(path, "r") for kind, path in job.args["images"].items() if path}
    flat = {kind: images.reshape(-1, *images.shape[-3:]) for kind, images in stored.items()}
    progress = Progress(sum(len(images) for images in flat.values()), job.say)
    for kind, images in flat.items():
        chunks = map(halve, progress.over(in_chunks(stages, images), len))
        first = next(chunks)
        hardware.require_room(job.out, len(images) * first[0].nbytes)
        shape = (*stored[kind].shape[:-3], *first.shape[1:])
        write_array(job.out / f"{kind}.npy", shape, itertools.chain([first], chunks))


if __name__ == "__main__":
    run(main)
