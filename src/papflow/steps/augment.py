"""Store each image's augmented copies. A run later reads those of its training rows only."""

from concurrent.futures import ProcessPoolExecutor
from functools import partial
from typing import Any

import numpy as np

from papflow.arrays import Pixels
from papflow.imaging.augment import augment
from papflow.imaging.batches import write_array
from papflow.progress import Progress
from papflow.steps.job import Job, run


def _copies(args: dict[str, Any], row: int, digest: str) -> Pixels:
    image = np.load(args["originals"], mmap_mode="r")[row]
    return augment(image, args["pipelines"], digest, args["seed"])


def main(job: Job) -> None:
    count, *shape = np.load(job.args["originals"], mmap_mode="r").shape
    with ProcessPoolExecutor(job.threads) as pool:  # imgaug's pipelines can't be shared by threads
        copies = pool.map(partial(_copies, job.args), range(count), job.column("digest"))
        write_array(
            job.out / "copies.npy",
            (count, len(job.args["pipelines"]), *shape),
            Progress(count, job.say).over(copies),
        )


if __name__ == "__main__":
    run(main)
