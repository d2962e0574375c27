"""The tables with a row for each image. They name files and groups, so git never holds them."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from papflow.data.table import Table
from papflow.evaluate.overlap import FIGURES
from papflow.evaluate.patients import TestedCases
from papflow.evaluate.study import Evaluation, predictions_in
from papflow.io.arrays import Array, Floats
from papflow.io.tables import write_csv
from papflow.io.vectors import read_vectors

Columns = dict[str, Array]


def write_rows(folder: Path, study: Evaluation, outside: dict[str, TestedCases]) -> None:
    """`outside` has the external cases of the methods that learn from diagnoses."""
    table, inputs, classes = study.table, study.inputs, study.dataset.classes
    answer = ["predicted", *(f"p_{name}" for name in classes)]
    point = {"x": "across", "y": "down"} if study.dataset.crop else {}

    def answers(p: Floats) -> Columns:
        return dict(zip(answer, [np.array(classes)[p.argmax(axis=1)], *p.T], strict=True))

    known = {name: table[name] for name in ("sample", "path", "group", "fold")}
    known["label"] = np.array(classes)[study.y]
    known |= {name: table[column] for name, column in point.items()}
    tested = [
        {name: values[rows] for name, values in known.items()}
        | _named("method", method, p)
        | answers(p)
        for method, (rows, p) in study.compared.items()
    ]
    header = ["method", "sample", "path", "group", "fold", "label", *answer, *point]
    _write(folder / "predictions.csv", header, tested)

    external = []
    for one in inputs.methods:
        if one.external:
            saved = predictions_in(one.external)
            own = {name: table[f"external.{name}"] for name in ("path", "group", "label")}
            own |= {name: table[f"external.{column}"] for name, column in point.items()}
            own |= _named("method", one.name, saved["vote"]) | {"refused": saved["reason"]}
            external.append(own | answers(saved["vote"]))
    header = ["method", "path", "group", "label", "refused", *answer, *point]
    if outside and study.dataset.external:
        external += [_external_cases(study, *one) for one in outside.items()]
        header = [*dict.fromkeys([*header, *external[-1]])]
    _write(folder / "external.csv", header, external)

    outlines = [_outlines(name, path, table) for name, path in inputs.segmenters.items()]
    header = ["segmenter", "sample", "path", "nucleus_to_cell", *FIGURES]
    _write(folder / "outlines.csv", header, outlines)
    found = [inputs.screener.folder] if inputs.screener else []
    found += [*inputs.cases.methods.values()][:1] if inputs.cases else []
    detections = [_detections(one, table) for one in found]
    _write(folder / "detections.csv", ["path", "x", "y", "p_abnormal", "flagged"], detections)
    header = ["path", "status", "reason", "sample", "fold"]
    _write(folder / "files.csv", header, [{name: table[f"files.{name}"] for name in header}])


def write_cases(
    path: Path, study: Evaluation, tested: dict[str, TestedCases], shares_read: Floats | None
) -> None:
    table, cases, classes = study.table, study.patients.cases, np.array(study.patients.classes)
    names = {"case": table["case_name"], "fold": table["fold"], "sample": table["sample"]}
    parts = [
        _case_answers(method, one, study)
        | {name: column[cases.first_row[one.cases]] for name, column in names.items()}
        | {"label": classes[cases.y[one.cases]]}
        | ({} if shares_read is None else {"share_read": shares_read[one.cases]})
        for method, one in tested.items()
    ]
    answer = ["predicted", *(f"p_{name}" for name in classes), "referred"]
    _write(path, ["method", "case", "fold", "label", *answer, "sample", "share_read"], parts)


def _case_answers(method: str, tested: TestedCases, study: Evaluation) -> Columns:
    classes, p = np.array(study.patients.classes), tested.p
    columns = _named("method", method, p)
    columns["predicted"] = np.where(np.isnan(p[:, 0]), "", classes[p.argmax(axis=1)])
    columns |= {f"p_{name}": column for name, column in zip(classes, p.T, strict=True)}
    return columns | ({} if tested.referred is None else {"referred": tested.referred})


def _external_cases(study: Evaluation, method: str, tested: TestedCases) -> Columns:
    """Each goes by a file that has its worst diagnosis."""
    table = study.table
    order = np.lexsort([-table["external.y"], table["external.case"]])
    rows = order[np.unique(table["external.case"][order], return_index=True)[1]]
    names = {"path": "path", "group": "case_name", "label": "label"}
    columns = {name: table[f"external.{column}"][rows] for name, column in names.items()}
    columns["refused"] = np.where(np.isnan(tested.p[:, 0]), "no cells", "")
    return columns | _case_answers(method, tested, study)


def _named(column: str, name: str, like: Array) -> Columns:
    return {column: np.full(len(like), name)}


def _outlines(name: str, folder: Path, table: Table) -> Columns:
    saved = read_vectors(folder / "overlap.parquet")
    columns = {column: table[column][saved["row"]] for column in ("sample", "path")}
    columns |= _named("segmenter", name, saved["row"]) | {"nucleus_to_cell": saved["ratio"]}
    return columns | dict(zip(FIGURES, saved["figures"].T, strict=True))


def _detections(folder: Path, table: Table) -> Columns:
    found = read_vectors(folder / "found.parquet")
    place = {"path": table["path"][found["field"]], "x": found["across"], "y": found["down"]}
    return found | place | {"flagged": found["flagged"].astype(bool)}


def _write(path: Path, header: list[str], parts: Iterable[Columns]) -> None:
    """A column that a part lacks is blank."""

    def rows(part: Columns) -> Iterator[tuple[object, ...]]:
        blank = np.full(len(part[header[0]]), "")
        return zip(*(part.get(name, blank).tolist() for name in header), strict=True)

    write_csv(path, header, (row for part in parts for row in rows(part)))
