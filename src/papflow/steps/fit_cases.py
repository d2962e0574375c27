"""For each run, learn from the diagnoses which cells are abnormal, and score its test cases."""

from papflow.cases.answers import Answers
from papflow.cases.cohort import Cohort
from papflow.cases.outputs import log_of, write_cells
from papflow.io.files import write_json
from papflow.runtime.parallel import one_thread_each
from papflow.specs.records import plain
from papflow.specs.steps import FitCases
from papflow.steps.job import Job, run


def main(inputs: FitCases, job: Job) -> None:
    cohort = Cohort(inputs.cohort, job.table)
    if cohort.shared and inputs.cohort.start == "starter":
        job.say(f"the starter knows {cohort.shared:,} of these images, so its scores are not used")
    splits = cohort.splits()
    with one_thread_each():
        runs = cohort.learner(job.threads).fit(splits, inputs.cohort.sensitivity, job.say)
    for name, one in runs.items():
        one.head.write(job.out / f"head-{name}.npz")
    answers = (
        cohort.answers(splits[name], one.p, one.head.thresholds) for name, one in runs.items()
    )
    Answers.joined(answers).write(job.out / "answers.parquet")
    write_cells(job.out, cohort, splits, runs)
    write_json(job.out / "log.json", plain(log_of(cohort, runs)))


if __name__ == "__main__":
    run(FitCases, main)
