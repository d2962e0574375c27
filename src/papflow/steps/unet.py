"""Train the segmenter for one run, on the training rows that have masks, and export it."""

import keras
import numpy as np

from papflow.data.roles import roles
from papflow.imaging.batches import Versions
from papflow.imaging.transform import mask_transform
from papflow.networks.device import take_device
from papflow.networks.export import export
from papflow.networks.train import Task, set_precision, train
from papflow.networks.unet import TRAINING, build_unet, overlap_loss
from papflow.steps.job import Job, run


def main(job: Job) -> None:
    args = job.args
    device = take_device(job.gpu, job.threads)
    job.say(f"training on {device.name} in {device.precision}")
    keras.utils.set_random_seed(args["seed"])
    model = build_unet(args["network"], args["size"])
    set_precision(model, device.precision)
    outlined = job.column("outlined")
    training, validation, _ = (r[outlined[r]] for r in roles(job.column("fold"), args["run"]))
    source, masks = Versions.open(args["images"]), np.load(args["masks"], mmap_mode="r")
    task = Task(source, masks, training, validation, args["size"], overlap_loss, mask_transform)
    settings = TRAINING | args["training"] | {"precision": device.precision}
    train(model, task, settings, args["seed"], job.scratch, job.threads, job.say)

    if device.precision != "float32":  # what ships computes in float32
        weights = model.get_weights()
        model = build_unet(args["network"], args["size"])
        model.set_weights(weights)
    export(model, job.out / "unet")
    (job.out / "unet.keras").unlink()


if __name__ == "__main__":
    run(main)
