"""Score the external images with the model that ships, as `papflow predict` would."""

import numpy as np

from papflow.data.checked import samples_of
from papflow.io.vectors import write_vectors
from papflow.models.classifier import Classifier, Image
from papflow.specs.steps import External
from papflow.steps.job import Job, run


def main(inputs: External, job: Job) -> None:
    classifier, samples = (
        Classifier(inputs.recipe, job.device),
        samples_of(job.table, external=True),
    )
    answers = classifier.assess(samples, lambda sample: Image(sample.read(), sample.mpp))
    p, reasons = zip(*job.progress(len(samples)).over(answers), strict=True)
    write_vectors(job.out / "predictions.parquet", vote=np.array(p), reason=np.array(reasons))


if __name__ == "__main__":
    run(External, main)
