"""Gather the starter, the frozen network and the model of diagnoses into one screener's folder."""

from dataclasses import replace

from papflow.data.cases import study_cases
from papflow.evaluate.results import read_results
from papflow.models.formats import Counts, Origin, read_screener, write_screener
from papflow.report.cards import case_card
from papflow.specs.recipes import SEEN, STARTER
from papflow.specs.steps import CaseModel
from papflow.steps.job import Job, run


def main(inputs: CaseModel, job: Job) -> None:
    about, shipped = inputs.shipped.about, inputs.shipped.run
    results, starter = read_results(about.evaluation), read_screener(STARTER).recipe
    assert results.diagnoses, "the plan scores every model that it ships"
    method = results.diagnoses.methods[inputs.name]
    recipe = replace(
        starter,
        classes=about.dataset.case_classes,
        limits=replace(starter.limits, threshold=method.log.cell_thresholds[shipped]),
        extractors=inputs.extractors,
        head=inputs.head,
    )
    case = study_cases(job.table, about.dataset.normal).of_row
    cases = Counts(*(len(set(case[rows])) for rows in job.table.partition(shipped)))
    images = Counts(*map(len, job.table.partition(shipped)))
    origin = Origin(about, images, case_card(inputs, results, cases))
    figures = {"rows": [{"cells": "all normal", "flagged": method.false_flags}]}
    write_screener(job.out / "public", inputs.method, recipe, STARTER / SEEN, figures, origin)


if __name__ == "__main__":
    run(CaseModel, main)
