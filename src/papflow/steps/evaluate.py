"""Pool the test predictions, score them, and write the tables."""

import numpy as np

from papflow.arrays import Array, Floats
from papflow.evaluate.curves import curves
from papflow.evaluate.export import write_metrics, write_plots, write_tables
from papflow.evaluate.overlap import FIGURES
from papflow.evaluate.study import Evaluation, predictions_in
from papflow.files import write_json
from papflow.steps.job import Job, run
from papflow.tables import write_csv
from papflow.vectors import read_vectors


def main(job: Job) -> None:
    study, public = Evaluation(job.args, job.column), job.out / "public"
    record = study.record()
    views = {name: study.view(t["sample"], t["vote"]) for name, t in study.headlines.items()}
    record["curves"] = {name: curves(view) for name, view in views.items()}
    write_json(job.out / "evaluation.json", record)
    write_metrics(public / "metrics.json", record, list(views))
    write_tables(public / "tables", record)
    write_plots(public / "plots", record)

    classes = np.array(study.classes)
    answer = ["predicted", *(f"p_{name}" for name in classes)]

    place = {"x": "across", "y": "down"} if job.args["facts"]["crop"] else {}

    def rows(method: str, p: Floats, *columns: Array) -> list[tuple[object, ...]]:
        """A point's place comes last, in the columns and in the rows."""
        cut = len(columns) - len(place)
        parts = (*columns[:cut], classes[p.argmax(axis=1)], *p.T, *columns[cut:])
        return [(method, *row) for row in zip(*(part.tolist() for part in parts), strict=True)]

    known = [*(job.column(name) for name in ("path", "group", "fold")), classes[study.y]]
    known += [job.column(name) for name in place.values()]
    tested = [
        row
        for name, table in study.compared.items()
        for row in rows(name, table["vote"], table["sample"], *(c[table["sample"]] for c in known))
    ]
    header = ["method", "sample", "path", "group", "fold", "label", *answer, *place]
    write_csv(public / "predictions.csv", header, tested)

    external = []
    for method in job.args["methods"]:
        if method["external"]:
            table = predictions_in(method["external"])
            known = [job.column(f"external.{name}") for name in ("path", "group", "label")]
            known += [table["reason"], *(job.column(f"external.{c}") for c in place.values())]
            external += rows(method["name"], table["vote"], *known)
    header = ["method", "path", "group", "label", "refused", *answer, *place]
    write_csv(public / "external.csv", header, external)

    outlined = []
    for name, folder in job.args["outlines"].items():
        table = read_vectors(f"{folder}/overlap.parquet")
        columns = (
            table["sample"],
            job.column("path")[table["sample"]],
            table["ratio"],
            *table["figures"].T,
        )
        outlined += [(name, *row) for row in zip(*(c.tolist() for c in columns), strict=True)]
    header = ["segmenter", "sample", "path", "nucleus_to_cell", *FIGURES]
    write_csv(public / "outlines.csv", header, outlined)

    found: list[Array] = []
    if screened := job.args["screening"]:
        table = read_vectors(f"{screened['flag']}/found.parquet")
        found = [job.column("path")[table["field"]], table["across"], table["down"]]
        found += [table["p_abnormal"], table["flagged"].astype(bool)]
    header = ["path", "x", "y", "p_abnormal", "flagged"]
    write_csv(public / "detections.csv", header, zip(*(c.tolist() for c in found), strict=True))

    header = ["path", "status", "reason", "sample"]
    write_csv(
        public / "files.csv", header, zip(*(job.column(f"files.{c}") for c in header), strict=True)
    )


if __name__ == "__main__":
    run(main)
