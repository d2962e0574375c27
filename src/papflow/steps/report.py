"""Write report.html, and the headline that ends a run."""

from pathlib import Path

from papflow.files import read_json
from papflow.report.page import render
from papflow.report.verdict import summary
from papflow.steps.job import Job, run


def main(job: Job) -> None:
    record = read_json(Path(job.args["evaluation"], "evaluation.json"))
    public = job.out / "public"
    public.mkdir()
    page = render(job.args, record, job.column("y"), job.column("fold"))
    (public / "report.html").write_text(page, encoding="utf-8")
    (public / "summary.txt").write_text(summary(job.args["facts"], record), encoding="utf-8")


if __name__ == "__main__":
    run(main)
