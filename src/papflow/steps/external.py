"""Score the external images with the model that ships, as `papflow predict` would."""

from pathlib import Path

import numpy as np

from papflow.inference.classifier import Classifier
from papflow.progress import Progress
from papflow.steps.images import samples_of
from papflow.steps.job import Job, run
from papflow.vectors import write_vectors


def main(job: Job) -> None:
    classifier = Classifier(job.args["recipe"], Path(), job.threads)
    samples = samples_of(job, external=True)
    answers = classifier.assess(samples, lambda sample: (sample.read(), sample.mpp))
    p, reasons = zip(*Progress(len(samples), job.say).over(answers), strict=True)
    write_vectors(job.out / "predictions.parquet", vote=np.array(p), reason=np.array(reasons))


if __name__ == "__main__":
    run(main)
