"""Store each image's augmented copies. A run later reads those of its training rows only."""

from functools import partial
from typing import Any

import numpy as np

from papflow.arrays import Pixels
from papflow.data.roles import most_copies
from papflow.imaging.augment import augment
from papflow.imaging.batches import write_array
from papflow.parallel import in_processes
from papflow.progress import Progress
from papflow.steps.job import Job, run


def _copies(args: dict[str, Any], row: int, digest: str, count: int) -> Pixels:
    image = np.load(args["originals"], mmap_mode="r")[row]
    return augment(image, args["pipelines"], count, digest, args["seed"])


def main(job: Job) -> None:
    total, *shape = np.load(job.args["originals"], mmap_mode="r").shape
    counts = np.full(total, len(job.args["pipelines"]))
    if balance := job.args["balance"]:
        counts = most_copies(job.column("y"), job.column("fold"), balance)
    index = [(row, copy + 1) for row in range(total) for copy in range(counts[row])]
    np.save(job.out / "index.npy", np.array(index, int).reshape(-1, 2))
    tasks = range(total), job.column("digest"), counts
    copies = in_processes(partial(_copies, job.args), *tasks, workers=job.threads)
    write_array(job.out / "copies.npy", (len(index), *shape), Progress(total, job.say).over(copies))


if __name__ == "__main__":
    run(main)
