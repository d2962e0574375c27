"""Store each image's augmented copies. A run later reads those of its training rows only."""

from functools import partial

import numpy as np

from papflow.data.partition import most_copies
from papflow.imaging.augment import augmented
from papflow.io.store import Store
from papflow.runtime.parallel import in_processes
from papflow.specs.steps import Augment
from papflow.steps.job import Job, run


def main(inputs: Augment, job: Job) -> None:
    originals, digests = Store(inputs.originals), job.table["digest"]
    counts = np.full(len(originals), len(inputs.pipelines))
    if inputs.balance:
        counts = most_copies(job.table["y"], job.table["fold"], inputs.balance)
    index = originals.index.copies(counts)
    store = job.store("copies", index, inputs.pipelines, inputs.seed)
    rows, numbers = index.row[store.missing], index.copy[store.missing].tolist()
    images = (originals.take([row])[0] for row in rows)
    work = partial(augmented, names=inputs.pipelines, seed=inputs.seed)
    copies = in_processes(work, images, digests[rows], numbers, workers=job.threads)
    store.fill(job.progress(len(rows)).over(copies))


if __name__ == "__main__":
    run(Augment, main)
