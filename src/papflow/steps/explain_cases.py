"""Picture the cells that drove the results of test cases."""

from papflow.io.files import write_json
from papflow.report.drivers import outcomes
from papflow.specs.records import plain
from papflow.specs.steps import ExplainCases
from papflow.steps.job import Job, run


def main(inputs: ExplainCases, job: Job) -> None:
    write_json(job.out / "outcomes.json", plain(outcomes(inputs.fitted, job.table, inputs.normal)))


if __name__ == "__main__":
    run(ExplainCases, main)
