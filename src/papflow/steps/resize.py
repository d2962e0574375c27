"""Store every image at one square size, enhanced and cut out first if the method says so."""

from papflow.arrays import Pixels
from papflow.data.checked import read_checked
from papflow.imaging.batches import write_array
from papflow.imaging.prepare import prepare
from papflow.imaging.resize import resize
from papflow.parallel import in_threads
from papflow.progress import Progress
from papflow.steps.job import Job, run


def main(job: Job) -> None:
    size, files = job.args["size"], job.column("location")

    def load(file: str, digest: str) -> Pixels:
        return resize(prepare(read_checked(file, digest), job.args["prepare"]), size)

    images = in_threads(load, files, job.column("digest"), workers=job.threads)
    shape = (len(files), size, size, 3)
    write_array(job.out / "originals.npy", shape, Progress(len(files), job.say).over(images))


if __name__ == "__main__":
    run(main)
