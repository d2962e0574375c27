"""Score the external images with the model that ships, as `papflow predict` would."""

import numpy as np

from papflow.data.checked import images_of
from papflow.io.vectors import write_vectors
from papflow.models.classifier import Classifier, Image
from papflow.specs.steps import External
from papflow.steps.job import Job, run


def main(inputs: External, job: Job) -> None:
    classifier, images = (
        Classifier(inputs.recipe, job.device),
        images_of(job.table, external=True),
    )
    answers = classifier.assess(images, lambda image: Image(image.read(), image.mpp))
    p, reasons = zip(*job.progress(len(images)).over(answers), strict=True)
    write_vectors(job.out / "predictions.parquet", vote=np.array(p), reason=np.array(reasons))


if __name__ == "__main__":
    run(External, main)
