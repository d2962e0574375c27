"""Save a study's figures as the small files that DVC and spreadsheets read."""

import math
from collections.abc import Iterator
from dataclasses import astuple, fields
from pathlib import Path
from typing import NamedTuple

from papflow.evaluate.results import Diagnoses, Pair, PairedTest, Results, Scores, Tasks
from papflow.io.files import write_json
from papflow.io.tables import write_csv

_HEADLINE = ["accuracy", "balanced_accuracy", "macro_f1", "mcc", "auc", "ece"]
_AT_A_GRADE = ["auc", "sensitivity", "specificity", "cleared"]
_FIGURE = ["metric", "value", "low", "high"]


class _Label(NamedTuple):
    """The first columns of the tables."""

    test: str
    method: str
    variant: str
    view: str = "image"  # the task


def write_metrics(path: Path, results: Results) -> None:
    metrics = _case_metrics(results.diagnoses) if results.diagnoses else {}
    for name, method in results.methods.items():
        values = _headline(results.scores[name])
        if external := method.external:
            values |= {f"external_{key}": v for key, v in _headline(external.tasks).items()}
            values["external_classes"] = len(external.main.classes)
        if (screened := results.screening) and screened.method == name:
            labelled, normal, abnormal = screened.rows[:3]
            values |= {
                "screener_found": labelled.found.value,
                "screener_sensitivity": abnormal.flagged.value,
                "screener_specificity": 1 - normal.flagged.value,
                "screener_unlabelled_flags": screened.unlabelled_flagged / screened.fields,
            }
        metrics[name] = values
    finite = {
        name: {key: round(v, 6) for key, v in values.items() if math.isfinite(v)}
        for name, values in metrics.items()
    }
    write_json(path, finite)


def _case_metrics(diagnoses: Diagnoses) -> dict[str, dict[str, float]]:
    metrics = {}
    for name, method in diagnoses.methods.items():
        metrics[name] = values = {"false_flags": method.false_flags.value}
        for test, every in [("", diagnoses.scores), ("external_", diagnoses.external)]:
            if scores := every.get(name):
                values |= {test + key: scores.grades.overall[key].value for key in _HEADLINE}
                sides = [("abnormal_", scores.boundaries[0])]
                sides += [("high_grade_", one) for one in scores.boundaries if one.high_grade]
                values |= {
                    test + side + key: getattr(one, key).value
                    for side, one in sides
                    for key in _AT_A_GRADE
                }
    return metrics


def _headline(tasks: Tasks) -> dict[str, float]:
    overall = next(iter(tasks.values())).overall
    values = {key: overall[key].value for key in _HEADLINE}
    if "image binary" in tasks:
        abnormal = tasks["image binary"].per_class[1]
        values |= {key: abnormal[key].value for key in ("sensitivity", "specificity")}
    return values


def write_tables(folder: Path, results: Results) -> None:
    overall, per_class, confusion = [], [], []
    for label, scores in _all_scores(results):
        overall += [[*label, scores.count, name, *e] for name, e in scores.overall.items()]
        for own, metrics in zip(scores.classes, scores.per_class, strict=True):
            per_class += [[*label, own, name, *estimate] for name, estimate in metrics.items()]
        confusion += [[*label, *cell] for cell in _cells(scores)]
    write_csv(folder / "overall.csv", [*_Label._fields, "count", *_FIGURE], overall)
    write_csv(folder / "per_class.csv", [*_Label._fields, "class", *_FIGURE], per_class)
    write_csv(folder / "confusion.csv", [*_Label._fields, "label", "predicted", "count"], confusion)

    header = ["first", "second", *(field.name for field in fields(PairedTest))]
    pairs = ([pair.first, pair.second, *astuple(pair.test)] for pair in _all_pairs(results))
    write_csv(folder / "paired_tests.csv", header, pairs)
    header = ["class", "tested", "blank", "blurred", "unfamiliar"]
    write_csv(folder / "refusals.csv", header, map(astuple, results.refusals))
    if results.segmenters:
        overlaps = (
            [segmenter, row.name, row.count, name, *estimate]
            for segmenter, rows in results.segmenters.items()
            for row in rows
            for name, estimate in row.figures.items()
        )
        write_csv(folder / "segmentation.csv", ["segmenter", "class", "count", *_FIGURE], overlaps)
    if results.screening:
        shares = (
            [row.cells, row.count, name, *estimate]
            for row in results.screening.rows
            for name, estimate in [("found", row.found), ("flagged", row.flagged)]
        )
        write_csv(folder / "screening.csv", ["cells", "count", *_FIGURE], shares)
    if diagnoses := results.diagnoses:
        sides = [("out of fold", name, one.boundaries) for name, one in diagnoses.scores.items()]
        sides += [
            ("out of fold", f"{name} alone", own) for name, own in diagnoses.shortcuts.items()
        ]
        sides += [("external", name, one.boundaries) for name, one in diagnoses.external.items()]
        figures = (
            [test, name, one.name, one.cases, key, *getattr(one, key)]
            for test, name, boundaries in sides
            for one in boundaries
            for key in _AT_A_GRADE
        )
        write_csv(
            folder / "diagnoses.csv", ["test", "method", "or_worse", "count", *_FIGURE], figures
        )


def write_plots(folder: Path, results: Results) -> None:
    """One file a method, in the shapes that DVC's plot templates take."""
    plotted = [
        (name, results.scores[name]["image"], one.reliability)
        for name, one in results.methods.items()
    ]
    if own := results.diagnoses:
        plotted += [
            (name, own.scores[name].grades, one.reliability) for name, one in own.methods.items()
        ]
    for name, scores, reliability in plotted:
        cells = _cells(scores)
        rows = ((label, predicted) for label, predicted, count in cells for _ in range(count))
        write_csv(folder / f"confusion/{name}.csv", ["label", "predicted"], rows)
        columns = ["confidence", "accuracy", "images"]
        write_csv(folder / f"reliability/{name}.csv", columns, reliability)


def _cells(scores: Scores) -> Iterator[tuple[str, str, int]]:
    for label, row in zip(scores.classes, scores.confusion, strict=True):
        yield from ((label, *cell) for cell in zip(scores.classes, row, strict=True))


def _all_scores(results: Results) -> Iterator[tuple[_Label, Scores]]:
    if own := results.diagnoses:
        for test, every in [("out of fold", own.scores), ("external", own.external)]:
            yield from (
                (_Label(test, name, "diagnoses", "case"), one.grades) for name, one in every.items()
            )
    for name, tasks in results.scores.items():
        for task, scores in tasks.items():
            yield _Label("out of fold", name, "headline", task), scores
    for name, method in results.methods.items():
        for variant in method.variants:
            yield _Label("out of fold", name, f"{variant.size} px {variant.name}"), variant.scores
    for name, method in results.methods.items():
        for approach in method.approaches:
            for row in approach.rows:
                yield _Label("out of fold", name, f"{approach.title}: {row.name}"), row.scores
    for by, scores in results.leak.items():
        yield _Label("out of fold", "probe", f"split by {by}"), scores
    for name, method in results.methods.items():
        for task, scores in method.external.tasks.items() if method.external else ():
            yield _Label("external", name, "headline", task), scores


def _all_pairs(results: Results) -> Iterator[Pair]:
    for pair in results.diagnoses.pairs if results.diagnoses else []:
        yield Pair(pair.first, f"{pair.second}, by case", pair.test)
    yield from results.pairs
    for name, method in results.methods.items():
        for variant in method.variants:
            if variant.against:
                yield Pair(f"{name} {variant.size} px", f"{variant.name} alone", variant.against)
    for name, method in results.methods.items():
        for approach in method.approaches:
            for row in approach.rows:
                if row.against:
                    yield Pair(f"{name}, {approach.title}: {row.name}", row.rival, row.against)
