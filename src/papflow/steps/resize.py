"""Store every image at each square size, enhanced and cut out first if the method says so."""

from papflow.data.checked import images_of
from papflow.imaging.prepare import prepare
from papflow.imaging.resize import resize
from papflow.io.arrays import Pixels
from papflow.runtime.parallel import in_threads
from papflow.specs.steps import Resize
from papflow.steps.job import Job, run


def main(inputs: Resize, job: Job) -> None:
    images, index = images_of(job.table), job.table.index()
    stores = {size: job.store(str(size), index, inputs.prepare, size) for size in inputs.sizes}
    missing = {size: set(store.missing) for size, store in stores.items()}

    def load(row: int) -> dict[int, Pixels]:
        image = prepare(images[row].read(), inputs.prepare)
        return {size: resize(image, size) for size in inputs.sizes if row in missing[size]}

    rows = sorted({row for own in missing.values() for row in own})
    for sized in job.progress(len(rows)).over(in_threads(load, rows, workers=job.threads)):
        for size, image in sized.items():
            stores[size].add(image)
    for store in stores.values():
        store.close()


if __name__ == "__main__":
    run(Resize, main)
