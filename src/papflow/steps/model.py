"""Gather the run that ships into a self-contained folder, with a model card."""

import numpy as np

from papflow.classify.patients import deciding_share
from papflow.data.cases import grades_of
from papflow.evaluate.results import read_results
from papflow.models.formats import Counts, Origin, write_classifier
from papflow.report.cards import model_card
from papflow.specs.steps import ModelFolder
from papflow.steps.job import Job, run


def main(inputs: ModelFolder, job: Job) -> None:
    about = inputs.shipped.about
    counts = Counts(*map(len, rows := job.table.partition(inputs.shipped.run)))
    seen = np.r_[rows.train, rows.validation]
    grades = grades_of(job.table["y"], about.dataset.normal)
    share = deciding_share(grades[seen], job.table["case"][seen])
    origin = Origin(about, counts, model_card(inputs, read_results(about.evaluation), counts))
    write_classifier(job.out / "public", inputs.name, inputs.method, inputs.recipe, share, origin)


if __name__ == "__main__":
    run(ModelFolder, main)
