"""Store every mask at the U-Net's size."""

import numpy as np

from papflow.arrays import Pixels
from papflow.data.checked import Sample
from papflow.imaging.batches import write_array
from papflow.imaging.resize import resize
from papflow.imaging.transform import as_shares
from papflow.parallel import in_threads
from papflow.steps.images import samples_of
from papflow.steps.job import Job, run


def main(job: Job) -> None:
    size = job.args["size"]

    def load(sample: Sample, outlined: bool, mask: str, digest: str) -> Pixels:
        if not outlined:
            return np.zeros((size, size), np.uint8)
        shares = as_shares(sample.read_mask(mask, digest))
        return np.asarray(resize(shares, size).argmax(axis=2), np.uint8)

    columns = [job.column(name) for name in ("outlined", "mask", "mask_digest")]
    masks = in_threads(load, samples_of(job), *columns, workers=job.threads)
    write_array(job.out / "masks.npy", (len(columns[0]), size, size), masks)


if __name__ == "__main__":
    run(main)
