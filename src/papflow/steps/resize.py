"""Store every image at one square size."""

from papflow.arrays import Pixels
from papflow.data.checked import read_checked
from papflow.imaging.batches import ahead, write_array
from papflow.imaging.resize import resize
from papflow.progress import Progress
from papflow.steps.job import Job, run


def main(job: Job) -> None:
    size, files, digests = job.args["size"], job.column("location"), job.column("digest")

    def load(row: int) -> Pixels:
        return resize(read_checked(files[row], digests[row]), size)

    images = Progress(len(files), job.say).over(ahead(load, range(len(files)), job.threads))
    write_array(job.out / "originals.npy", (len(files), size, size, 3), images)


if __name__ == "__main__":
    run(main)
