"""Save a study's record as the small files that DVC and spreadsheets read."""

import math
from collections.abc import Iterator
from pathlib import Path

from papflow.evaluate.overlap import FIGURES
from papflow.evaluate.study import Record
from papflow.files import write_json
from papflow.tables import write_csv

_HEADLINE = ["accuracy", "balanced_accuracy", "macro_f1", "mcc", "auc", "ece"]


def write_metrics(path: Path, record: Record, methods: list[str]) -> None:
    metrics = {}
    for name in methods:
        values = _headline(record["methods"][name])
        if external := record["external"].get(name):
            values |= {f"external_{key}": v for key, v in _headline(external["views"]).items()}
            values["external_classes"] = len(next(iter(external["views"].values()))["classes"])
        if (screened := record["screening"]) and screened["method"] == name:
            labelled, normal, abnormal = screened["rows"][:3]
            values |= {
                "screener_found": labelled["found"][0],
                "screener_sensitivity": abnormal["flagged"][0],
                "screener_specificity": 1 - normal["flagged"][0],
                "screener_unlabelled_flags": screened["unlabelled_flagged"] / screened["fields"],
            }
        metrics[name] = {key: round(v, 6) for key, v in values.items() if math.isfinite(v)}
    write_json(path, metrics)


def _headline(views: Record) -> dict[str, float]:
    """An external set with classes of its own is scored as normal or abnormal alone."""
    overall = (views.get("image") or views["image binary"])["overall"]
    values = {key: overall[key][0] for key in _HEADLINE}
    if "image binary" in views:
        abnormal = views["image binary"]["per_class"][1]
        values |= {key: abnormal[key][0] for key in ("sensitivity", "specificity")}
    return values


def write_tables(folder: Path, record: Record) -> None:
    scored = list(_all_scores(record))
    keys = ["test", "method", "variant", "view"]
    figures = ["metric", "value", "low", "high"]
    write_csv(
        folder / "overall.csv",
        [*keys, "count", *figures],
        ([*key, s["count"], metric, *e] for key, s in scored for metric, e in s["overall"].items()),
    )
    write_csv(
        folder / "per_class.csv",
        [*keys, "class", *figures],
        (
            [*key, name, metric, *estimate]
            for key, s in scored
            for name, metrics in zip(s["classes"], s["per_class"], strict=True)
            for metric, estimate in metrics.items()
        ),
    )
    write_csv(
        folder / "confusion.csv",
        [*keys, "label", "predicted", "count"],
        ([*key, *cell] for key, s in scored for cell in _cells(s)),
    )
    pairs = record["pairs"] + [
        {"first": method + f" {row['size']} px", "second": f"{row['name']} alone"} | row["against"]
        for method, rows in record["variants"].items()
        for row in rows
        if "against" in row
    ]
    pairs += [
        {"first": f"{method}, {title}: {row['name']}", "second": row["rival"]} | row["against"]
        for method, title, row in _approach_rows(record)
        if "against" in row
    ]
    if record["outlines"]:
        write_csv(
            folder / "segmentation.csv",
            ["segmenter", "class", "count", *figures],
            (
                [name, row["class"], row["count"], metric, *row[metric]]
                for name, rows in record["outlines"].items()
                for row in rows
                for metric in FIGURES
            ),
        )
    if record["screening"]:
        write_csv(
            folder / "screening.csv",
            ["cells", "count", *figures],
            (
                [row["cells"], row["count"], metric, *row[metric]]
                for row in record["screening"]["rows"]
                for metric in ("found", "flagged")
            ),
        )
    for name, rows in [("paired_tests", pairs), ("refusals", record["refusals"])]:
        write_csv(folder / f"{name}.csv", list(rows[0]), (list(row.values()) for row in rows))


def write_plots(folder: Path, record: Record) -> None:
    """One file a method, in the shapes that DVC's plot templates take."""
    for name, curves in record["curves"].items():
        cells = _cells(record["methods"][name]["image"])
        rows = (cell[:2] for cell in cells for _ in range(cell[2]))
        write_csv(folder / f"confusion/{name}.csv", ["label", "predicted"], rows)
        columns = ["confidence", "accuracy", "images"]
        write_csv(folder / f"reliability/{name}.csv", columns, curves["reliability"])


def _cells(scored: Record) -> Iterator[tuple[str, str, int]]:
    for label, row in zip(scored["classes"], scored["confusion"], strict=True):
        yield from ((label, *cell) for cell in zip(scored["classes"], row, strict=True))


def _all_scores(record: Record) -> Iterator[tuple[list[str], Record]]:
    for method, views in record["methods"].items():
        yield from ((["out of fold", method, "headline", view], s) for view, s in views.items())
    for method, rows in record["variants"].items():
        yield from (
            (["out of fold", method, f"{r['size']} px {r['name']}", "image"], r) for r in rows
        )
    for method, title, row in _approach_rows(record):
        yield ["out of fold", method, f"{title}: {row['name']}", "image"], row
    for by, scored in record["leak"].items():
        yield ["out of fold", "probe", f"split by {by}", "image"], scored
    for method, external in record["external"].items():
        yield from ((["external", method, "headline", v], s) for v, s in external["views"].items())


def _approach_rows(record: Record) -> Iterator[tuple[str, str, Record]]:
    for method, approaches in record["approaches"].items():
        yield from ((method, one["title"], row) for one in approaches for row in one["rows"])
