"""Set each run's limits, screen the fields that it held out, and match the labels."""

import numpy as np

from papflow.io.files import write_json
from papflow.io.vectors import read_vectors
from papflow.runtime.parallel import one_thread_each
from papflow.screen.fields import Field, fields_of, study_fields
from papflow.screen.testing import Tested, screen_fields, set_limits, write_tests
from papflow.specs.records import plain
from papflow.specs.steps import ScoreScreener
from papflow.steps.job import Job, run


def main(inputs: ScoreScreener, job: Job) -> None:
    every, count = study_fields(job.table, inputs.nuclei), len(job.table["y"])
    tests: list[tuple[Field, Tested]] = []
    limits, progress = {}, job.progress(len(inputs.recipes))
    for name, recipe in progress.over(inputs.recipes.items()):
        fields, votes = fields_of(name, every), np.zeros((count, len(recipe.classes)))
        if inputs.classify:
            held_out = read_vectors(inputs.classify / f"validation-{name}.parquet")
            votes[held_out["row"]] = held_out["vote"]
        validation = [field for field in fields.validation if len(field.rows)]
        with one_thread_each():
            limits[name] = set_limits(recipe, validation, votes, inputs.sensitivity, job.device)
            tested = screen_fields(recipe.within(limits[name]), fields.test, job.device)
            tests += zip(fields.test, tested, strict=True)
    write_tests(job.out, tests)
    write_json(job.out / "limits.json", plain(limits))


if __name__ == "__main__":
    run(ScoreScreener, main)
