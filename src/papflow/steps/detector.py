"""Train the screener's small network for one run, and export it."""

import numpy as np

from papflow.imaging.fingerprint import known
from papflow.io.files import write_json
from papflow.networks.detector_file import write_detector
from papflow.networks.detector_training import train_detector
from papflow.networks.device import start_keras
from papflow.runtime.network import Network
from papflow.runtime.parallel import one_thread_each
from papflow.screen.crops import Crops
from papflow.screen.fields import fields_of, seen_in, study_fields
from papflow.screen.pieces import pieces_of, spooled
from papflow.specs.recipes import DETECTOR, SEEN, STARTER
from papflow.specs.records import plain
from papflow.specs.steps import Detector
from papflow.specs.training import DetectorLog
from papflow.steps.job import Job, run

STEPS_FROM_STARTER, STEPS_FROM_SCRATCH = 600, 4000


def main(inputs: Detector, job: Job) -> None:
    device = start_keras(job.device)
    every = study_fields(job.table, inputs.nuclei)
    fields = fields_of(inputs.run, every)
    np.save(job.out / SEEN, seen_in(fields.train + fields.validation))
    # From weights that have seen a test field, its figures would be too good.
    prints = [field.fingerprints for field in every]
    shared = int(known(prints, np.load(STARTER / SEEN)).sum()) if inputs.starter else 0
    start = STARTER / DETECTOR if inputs.starter and not shared else None
    if shared:
        job.say(f"the starter knows {shared:,} of these images, so training starts from scratch")
    steps = inputs.steps or (STEPS_FROM_STARTER if start else STEPS_FROM_SCRATCH)
    teacher = Network(start, job.device) if start else None
    job.scratch.mkdir(parents=True, exist_ok=True)
    pieces = (piece for field in fields.train for piece in pieces_of(field, teacher))
    crops = Crops(spooled(pieces, job.scratch / "pixels"), inputs.classes, inputs.normal)
    with one_thread_each():
        model = train_detector(crops, start, steps, inputs.seed, device, job.scratch, job.say)
    write_detector(model, job.out / DETECTOR)
    write_json(job.out / "log.json", plain(DetectorLog(bool(start), shared, steps)))


if __name__ == "__main__":
    run(Detector, main)
