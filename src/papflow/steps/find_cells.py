"""Find the cells of one slide or a batch of fields, as `papflow screen` does, and store them."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from papflow.data.checked import located
from papflow.data.inputs import GivenScale
from papflow.imaging.fingerprint import fingerprints, known
from papflow.io.files import DONE, digest_of
from papflow.io.images.read import read_image
from papflow.models.formats import open_screener
from papflow.screen.batch import Batch
from papflow.screen.cases import CaseFile
from papflow.screen.screener import Screener
from papflow.screen.stored import Stored, name_of
from papflow.specs.errors import PapflowError
from papflow.specs.recipes import SEEN, STARTER
from papflow.specs.records import plain
from papflow.specs.steps import FindCells
from papflow.steps.job import Job, run


def main(inputs: FindCells, job: Job) -> None:
    made = digest_of([job.file.code, plain(replace(inputs, scans=[]))])[:16]
    wanted = {name_of(scan): scan for scan in inputs.scans}
    # A batch of fields changes its key when it grows, and takes what earlier batches found.
    earlier = job.out.parent.glob(f"*/{made}/*.json")
    for record in [] if job.file.afresh or inputs.scans[0].slide else [*earlier]:
        if (record.parents[1] / DONE).exists() and record.stem in wanted:
            del wanted[record.stem]
            Stored(record).copy_to(job.out / made)
    if not wanted:
        return

    model = open_screener(inputs.screener, inputs.model_mpp)
    if model.checksum != inputs.checksum:
        raise PapflowError(f"{inputs.screener} changed during the run. Start the run again.")
    in_study = bool(inputs.extractors)
    recipe = replace(model.recipe, extractors=inputs.extractors) if in_study else model.recipe
    scans = wanted.values()
    paths = (
        located(job.table, [s.digest for s in scans]) if in_study else [Path(s.file) for s in scans]
    )
    files = [
        CaseFile.alone(path, one.slide, one.mpp, one.pixels)
        for path, one in zip(paths, scans, strict=True)
    ]
    job.scratch.mkdir(parents=True, exist_ok=True)
    batch = Batch(Screener(recipe, job.device), made, GivenScale(forced=True), job.scratch, job.say)
    for name, search in zip(wanted, batch.search(files), strict=True):
        if in_study and search.problem:
            raise PapflowError(f"{search.path}: {search.problem}. Or list it in data.ignore.")
        seen = in_study and not search.slide and _starter_knows(Path(search.file))
        Stored.keep(search, job.scratch, seen, job.out / made / f"{name}.json")


def _starter_knows(field: Path) -> bool:
    return bool(known([fingerprints(read_image(field))], np.load(STARTER / SEEN))[0])


if __name__ == "__main__":
    run(FindCells, main)
