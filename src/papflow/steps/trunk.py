"""Store the frozen trunk's output for every image and copy."""

import numpy as np

from papflow import hardware
from papflow.imaging.batches import Versions, write_array
from papflow.inference.forward import load_stages
from papflow.inference.runtime import halve, in_chunks
from papflow.progress import Progress
from papflow.steps.job import Job, run


def main(job: Job) -> None:
    stages, workers = load_stages(job.args["stages"], job.args["size"], job.gpu, job.threads)
    source = Versions.open(job.args["images"])
    example = halve(next(in_chunks(stages, source.originals[:1])))
    total = len(source.originals) + len(source.copies)
    hardware.require_room(job.out, total * example.nbytes)
    progress = Progress(total, job.say)
    for kind, images in [("originals", source.originals), ("copies", source.copies)]:
        chunks = map(halve, progress.over(in_chunks(stages, images, workers=workers), len))
        shape = (len(images), *example.shape[1:])
        write_array(job.out / f"{kind}.npy", shape, chunks if len(images) else [example[:0]])
    np.save(job.out / "index.npy", source.index)


if __name__ == "__main__":
    run(main)
