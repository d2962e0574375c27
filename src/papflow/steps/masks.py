"""Store every mask at the U-Net's size."""

import numpy as np

from papflow.arrays import Pixels
from papflow.data.checked import read_checked_mask
from papflow.imaging.batches import write_array
from papflow.imaging.resize import resize
from papflow.parallel import in_threads
from papflow.steps.job import Job, run


def main(job: Job) -> None:
    size = job.args["size"]

    def load(outlined: bool, mask: str, digest: str, image: str) -> Pixels:
        if not outlined:
            return np.zeros((size, size), np.uint8)
        shares = np.eye(3, dtype=np.uint8)[read_checked_mask(mask, digest, image)] * np.uint8(255)
        return np.asarray(resize(shares, size).argmax(axis=2), np.uint8)

    columns = [job.column(name) for name in ("outlined", "mask", "mask_digest", "location")]
    masks = in_threads(load, *columns, workers=job.threads)
    write_array(job.out / "masks.npy", (len(columns[0]), size, size), masks)


if __name__ == "__main__":
    run(main)
