"""Load a backbone once, and save its trunk and its top for the steps that follow."""

import keras

from papflow.networks.backbones import build
from papflow.networks.device import take_device
from papflow.networks.export import export
from papflow.steps.job import Job, run


def main(job: Job) -> None:
    take_device(gpu=False, threads=job.threads)
    keras.utils.set_random_seed(job.args["seed"])
    trunk, top = build(job.args["network"], job.args["size"])
    export(trunk, job.out / "trunk")
    if top:
        top.save(job.out / "top.keras")


if __name__ == "__main__":
    run(main)
