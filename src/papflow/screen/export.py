"""Write the screened cases' tables and GeoJSON."""

import json
from collections.abc import Callable, Iterator
from dataclasses import astuple, fields
from pathlib import Path

import numpy as np

from papflow.data.qupath import OWN_NAME
from papflow.imaging.outline import DIRECTIONS, RAYS
from papflow.io.arrays import Ints
from papflow.io.batches import Input
from papflow.io.tables import write_csv
from papflow.runtime.parallel import in_threads
from papflow.screen.batch import Search
from papflow.screen.cases import Case
from papflow.screen.cells import NOT_EPITHELIAL, STATUSES
from papflow.screen.folder import Screened
from papflow.screen.screener import Screener
from papflow.screen.summary import CaseCells, Rules, Summary

MEASURES = ["area_um2", "darkness", "relative_area"]
AT_ONCE = 4096  # cells as Python's numbers, which take ten times the room of NumPy's
_RING = ",".join(["[%.1f,%.1f]"] * (RAYS + 1))


def write_cases(
    folder: Path,
    screener: Screener,
    screened: Screened,
    rules: Rules,
    show: Callable[[CaseCells], None],
) -> list[Summary]:
    """Returns them by rank. Only a few cases at a time are in memory, and are passed to `show`."""
    recipe, summaries = screener.recipe, []

    def gather(case: Case, inputs: list[Input]) -> CaseCells:
        searches = [Search(**one.result) for one in inputs]
        show(own := CaseCells(case, searches, recipe, rules, screened.journals))
        for number, one in enumerate(inputs):
            if searches[number].journal:
                _write_geojson(folder / f"geojson/{one.stem}.geojson", own, number, recipe.classes)
        return own

    def cell_rows() -> Iterator[tuple[object, ...]]:
        cases, workers = screened.cases, min(screener.threads, 4)
        for case in in_threads(gather, cases, cases.values(), workers=workers):
            summaries.append(case.summary())
            for part in _parts(np.arange(len(case.scan))):
                yield from _rows(case, part, recipe.classes)

    header = ["path", "x", "y", "predicted", "p_abnormal", "flagged", "case", "status"]
    by_class = [f"p_class_{c}" if c == "abnormal" else f"p_{c}" for c in recipe.classes]
    write_csv(folder / "cells.csv", header + by_class + MEASURES, cell_rows())
    summaries.sort(key=lambda one: -(one.suspicion or 0))
    for rank, one in enumerate(summaries, start=1):
        one.rank = rank
    *header, _, _, _ = (field.name for field in fields(Summary))
    header += ["predicted", *(f"p_{c}" for c in recipe.classes), "referred"] if recipe.head else []
    blank = [None] * len(recipe.classes)
    rows = ([*own, *(p or blank), referred] for *own, p, referred in map(astuple, summaries))
    write_csv(folder / "cases.csv", header, (row[: len(header)] for row in rows))
    return summaries


def _parts(rows: Ints) -> Iterator[Ints]:
    return (rows[start : start + AT_ONCE] for start in range(0, len(rows), AT_ONCE))


def _measures(case: CaseCells, rows: Ints) -> list[list[float]]:
    columns = [(case.area, 1), (case.cells.darkness, 3), (case.relative_area, 2)]
    return [values[rows].astype(float).round(digits).tolist() for values, digits in columns]


def _names(case: CaseCells, rows: Ints, classes: list[str]) -> list[str]:
    names, other = [*classes, STATUSES[NOT_EPITHELIAL]], case.cells.status[rows] == NOT_EPITHELIAL
    return [names[k] for k in np.where(other, -1, case.p[rows].argmax(axis=1))]


def _rows(case: CaseCells, rows: Ints, classes: list[str]) -> Iterator[tuple[object, ...]]:
    cells, p = case.cells.take(rows), case.p[rows]
    return zip(
        [case.searches[number].path for number in case.scan[rows]],
        *cells.points.T.tolist(),
        _names(case, rows, classes),
        cells.p_abnormal.tolist(),
        case.flagged[rows].tolist(),
        [case.case.name] * len(rows),
        [STATUSES[k] for k in cells.status],
        *p.T.tolist(),
        *_measures(case, rows),
        strict=True,
    )


def _write_geojson(path: Path, case: CaseCells, scan: int, classes: list[str]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w") as file:
        file.write('{"type": "FeatureCollection", "features": [')
        for k, rows in enumerate(_parts(np.arange(*np.searchsorted(case.scan, [scan, scan + 1])))):
            features = _features(case, rows, case.searches[scan].zoom, classes)
            file.write("," * bool(k) + "\n" + ",\n".join(features))
        file.write("\n]}\n")


def _features(case: CaseCells, rows: Ints, zoom: float, classes: list[str]) -> Iterator[str]:
    """Each nucleus's outline, as a QuPath detection."""
    cells, closed = case.cells.take(rows), np.r_[:RAYS, 0]
    rings = cells.points[:, None] + (cells.radii[..., None] * DIRECTIONS / zoom)[:, closed]
    for ring, name, flagged, status, plane, p, *measures in zip(
        rings.reshape(len(rows), -1).tolist(),
        _names(case, rows, classes),
        case.flagged[rows].tolist(),
        cells.status.tolist(),
        cells.plane.tolist(),
        cells.p_abnormal.round(4).tolist(),
        *_measures(case, rows),
        strict=True,
    ):
        known = {
            key: value for key, value in zip(MEASURES, measures, strict=True) if value == value
        }
        plain = [150, 150, 150] if status == NOT_EPITHELIAL else [11, 93, 143]
        properties = {
            "objectType": "detection",
            "name": OWN_NAME.format(name),
            "classification": {"name": name},
            "color": [213, 40, 0] if flagged else plain,
            "measurements": {"p_abnormal": p, "flagged": int(flagged)} | known,
        }
        # QuPath shows an object in its own plane alone.
        where = f', "plane": {{"c": -1, "z": {plane}, "t": 0}}' if plane else ""
        geometry = f'{{"type": "Polygon", "coordinates": [[{_RING % tuple(ring)}]]{where}}}'
        about = json.dumps(properties)
        yield f'{{"type": "Feature", "geometry": {geometry}, "properties": {about}}}'
