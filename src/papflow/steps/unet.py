"""Train the segmenter for one run, on the training rows that have masks, and export it."""

from papflow.networks.device import start_keras
from papflow.networks.train import Trainer
from papflow.networks.unet import train_unet, unet_training
from papflow.specs.steps import Unet
from papflow.steps.job import Job, run


def main(inputs: Unet, job: Job) -> None:
    trainer = Trainer(
        unet_training(inputs), inputs.seed, start_keras(job.device), job.scratch, job.say
    )
    rows = job.table.partition(inputs.run)
    train_unet(inputs, job.table["has_mask"], rows, trainer, job.out / "unet.onnx")


if __name__ == "__main__":
    run(Unet, main)
