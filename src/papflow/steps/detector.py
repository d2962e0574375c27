"""Fit a nucleus detector for each run, and find the nuclei in the fields that it held out."""

from papflow.data.checked import images_of
from papflow.screen.training import LabelledFields, train_detectors
from papflow.specs.steps import Detector
from papflow.steps.job import Job, run


def main(inputs: Detector, job: Job) -> None:
    fields = LabelledFields(images_of(job.table), inputs.network, job.device, job.say)
    runs = {name: job.table.partition(name) for name in inputs.runs}
    train_detectors(fields, runs, inputs.seed, job.out)


if __name__ == "__main__":
    run(Detector, main)
