"""Picture one method's worst mistakes and its feature maps."""

from papflow.report.explain import Explainer
from papflow.specs.steps import Explain
from papflow.steps.job import Job, run


def main(inputs: Explain, job: Job) -> None:
    Explainer(inputs, job.table, job.device).write(job.out)


if __name__ == "__main__":
    run(Explain, main)
