"""Store every image at each square size, enhanced and cut out first if the method says so."""

from contextlib import ExitStack

from papflow.arrays import Pixels
from papflow.data.checked import Sample
from papflow.imaging.batches import array_writer
from papflow.imaging.prepare import prepare
from papflow.imaging.resize import resize
from papflow.parallel import in_threads
from papflow.progress import Progress
from papflow.steps.images import samples_of
from papflow.steps.job import Job, run


def main(job: Job) -> None:
    sizes, samples = job.args["sizes"], samples_of(job)

    def load(sample: Sample) -> list[Pixels]:
        image = prepare(sample.read(), job.args["prepare"])
        return [resize(image, size) for size in sizes]

    loaded = in_threads(load, samples, workers=job.threads)
    with ExitStack() as stack:
        writers = [
            stack.enter_context(
                array_writer(job.out / f"{size}.npy", (len(samples), size, size, 3))
            )
            for size in sizes
        ]
        for images in Progress(len(samples), job.say).over(loaded):
            for write, image in zip(writers, images, strict=True):
                write(image)


if __name__ == "__main__":
    run(main)
