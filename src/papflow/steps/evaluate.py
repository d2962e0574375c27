"""Pool the test predictions, score them, and write the tables."""

from papflow.cases.scores import CaseEvaluation
from papflow.evaluate.export import write_metrics, write_plots, write_tables
from papflow.evaluate.results import FILE
from papflow.evaluate.rows import write_cases, write_rows
from papflow.evaluate.study import Evaluation
from papflow.io.files import write_json
from papflow.specs.records import plain
from papflow.specs.steps import Evaluate
from papflow.steps.job import Job, run


def main(inputs: Evaluate, job: Job) -> None:
    study, public = Evaluation(inputs, job.table), job.out / "public"
    results = study.score_all()
    by_case, outside, shares_read = study.by_case, {}, None
    if inputs.cases:
        cases = CaseEvaluation(study, inputs.cases)
        results.diagnoses, by_case = cases.score_all(), cases.tested()
        outside, shares_read = cases.tested_outside(), cases.shares_read()
    write_cases(public / "cases.csv", study, by_case, shares_read)
    write_json(job.out / FILE, plain(results))
    write_metrics(public / "metrics.json", results)
    write_tables(public / "tables", results)
    write_plots(public / "plots", results)
    write_rows(public, study, outside)


if __name__ == "__main__":
    run(Evaluate, main)
