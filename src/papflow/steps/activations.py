"""Store the frozen base's output for every image and copy."""

from papflow.features.stored import run_networks
from papflow.io.files import file_digest
from papflow.io.store import Store
from papflow.runtime import hardware
from papflow.runtime.network import halve
from papflow.specs.steps import Activations
from papflow.steps.job import Job, run


def main(inputs: Activations, job: Job) -> None:
    images = Store(*inputs.images)
    store = job.store("activations", images.index, file_digest(inputs.base))
    outputs = map(halve, run_networks([inputs.base], images, store.missing, job.device))
    for number, values in enumerate(job.progress(len(store.missing)).over(outputs)):
        if not number:  # only now is their size known
            hardware.require_room(job.out, len(store.missing) * values.nbytes)
        store.add(values)
    store.close()


if __name__ == "__main__":
    run(Activations, main)
