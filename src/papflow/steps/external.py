"""Score the external images with the model that ships, as `papflow predict` would."""

from pathlib import Path

import numpy as np

from papflow.data.checked import read_checked
from papflow.inference.classifier import Classifier
from papflow.progress import Progress
from papflow.steps.job import Job, run
from papflow.vectors import write_vectors


def main(job: Job) -> None:
    classifier = Classifier(job.args["recipe"], Path(), job.threads)
    files = list(
        zip(*(job.column(f"external.{c}") for c in ("location", "digest", "mpp")), strict=True)
    )
    answers = classifier.assess(files, lambda row: (read_checked(*row[:2]), row[2]))
    p, reasons = zip(*Progress(len(files), job.say).over(answers), strict=True)
    write_vectors(job.out / "predictions.parquet", vote=np.array(p), reason=np.array(reasons))


if __name__ == "__main__":
    run(main)
