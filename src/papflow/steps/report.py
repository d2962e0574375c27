"""Write report.html, and the headline that ends a run."""

from papflow.evaluate.results import read_results
from papflow.report import diagnoses, verdict
from papflow.report.page import render
from papflow.specs.steps import Report
from papflow.steps.job import Job, run


def main(inputs: Report, job: Job) -> None:
    results, public = read_results(inputs.about.evaluation), job.out / "public"
    public.mkdir()
    page = render(inputs, results, job.table["y"], job.table["fold"])
    (public / "report.html").write_text(page, encoding="utf-8")
    lines = (
        line
        for part in (diagnoses, verdict)
        for line in part.summary(inputs.about.dataset, results)
    )
    (public / "summary.txt").write_text("\n".join(dict.fromkeys(lines)), encoding="utf-8")


if __name__ == "__main__":
    run(Report, main)
