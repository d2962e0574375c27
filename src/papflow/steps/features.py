"""Store one feature vector for each image, and a fine-tuned network's own class scores."""

import numpy as np

from papflow.features.stored import FOLDER, join_features, run_networks
from papflow.io.files import file_digest
from papflow.io.store import Store
from papflow.io.vectors import write_vectors
from papflow.specs.steps import Features
from papflow.steps.job import Job, run


def main(inputs: Features, job: Job) -> None:
    images = Store(*inputs.images)
    index = images.index.originals() if inputs.scores else images.index  # copies trained it already
    store = job.store(FOLDER, index, [*map(file_digest, inputs.networks)], inputs.views)
    vectors = run_networks(inputs.networks, images, store.missing, job.device, inputs.views)
    store.fill(job.progress(len(store.missing)).over(vectors))
    if inputs.scores:
        layer, features = np.load(inputs.scores), join_features(job.out).values
        write_vectors(job.out / "scores.parquet", scores=features @ layer["kernel"] + layer["bias"])


if __name__ == "__main__":
    run(Features, main)
