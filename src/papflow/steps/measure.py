"""Store the features that need no network. True masks play no part in them."""

from papflow.data.checked import images_of
from papflow.features.stored import FOLDER, colour_features
from papflow.io.store import Index, Store
from papflow.specs.steps import Measure
from papflow.steps.job import Job, run


def main(inputs: Measure, job: Job) -> None:
    if inputs.what == "colour":
        images = Store(*inputs.images)
        store = job.store(FOLDER, images.index, inputs.what)
        vectors = colour_features(images, store.missing)
    else:
        from papflow.features.cells import measure_cells  # slow to import

        cells, scales = images_of(job.table), job.table["mpp"] * inputs.microns
        ids = [f"{digest} {mpp}" for digest, mpp in zip(job.table["digest"], scales, strict=True)]
        store = job.store(FOLDER, Index.of_images(ids), inputs.what)
        vectors = measure_cells(cells, scales, store.missing, job.threads)
    store.fill(job.progress(len(store.missing)).over(vectors))


if __name__ == "__main__":
    run(Measure, main)
