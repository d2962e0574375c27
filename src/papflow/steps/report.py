"""Write report.html, and the headline that ends a run."""

from papflow.evaluate.results import read_results
from papflow.report.page import render
from papflow.report.verdict import summary
from papflow.specs.steps import Report
from papflow.steps.job import Job, run


def main(inputs: Report, job: Job) -> None:
    results, public = read_results(inputs.about.evaluation), job.out / "public"
    public.mkdir()
    page = render(inputs, results, job.table["y"], job.table["fold"])
    (public / "report.html").write_text(page, encoding="utf-8")
    (public / "summary.txt").write_text(summary(inputs.about.dataset, results), encoding="utf-8")


if __name__ == "__main__":
    run(Report, main)
