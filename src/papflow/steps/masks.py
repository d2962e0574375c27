"""Store every true mask at the U-Net's size."""

import numpy as np

from papflow.data.checked import images_of, masks_of
from papflow.imaging.transform import resize_mask
from papflow.io.arrays import Pixels
from papflow.runtime.parallel import in_threads
from papflow.specs.steps import Masks
from papflow.steps.job import Job, run


def main(inputs: Masks, job: Job) -> None:
    images, truths = images_of(job.table), masks_of(job.table)

    def load(row: int) -> Pixels:
        return resize_mask(truths[row].read(images[row]), inputs.size)

    rows = np.flatnonzero(job.table["has_mask"])
    masks = np.zeros((len(images), inputs.size, inputs.size), np.uint8)
    masks[rows] = list(in_threads(load, rows, workers=job.threads))
    np.save(job.out / "masks.npy", masks)


if __name__ == "__main__":
    run(Masks, main)
