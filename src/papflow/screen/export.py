"""Write the screened cases' tables and GeoJSON."""

import json
from collections.abc import Callable, Iterator
from dataclasses import astuple, fields
from pathlib import Path

import numpy as np

from papflow.data.qupath import OWN_NAME
from papflow.io.tables import write_csv
from papflow.screen.batch import Search
from papflow.screen.cases import Case
from papflow.screen.ranking import FewestCells, Screened, Summary, summarise
from papflow.screen.screener import STATUSES, Cells, Screener


def write_cases(
    folder: Path,
    screener: Screener,
    screened: Screened,
    fewest: FewestCells,
    show: Callable[[Case, list[Search], list[Cells]], None],
) -> list[Summary]:
    """Returns them by rank. One case at a time is in memory, and is passed to `show`."""
    summaries = []

    def cell_rows() -> Iterator[list[object]]:
        for case, inputs in screened.cases.items():
            own = [Search(**one.result) for one in inputs]
            found = [search.cells(screener, screened.journals) for search in own]
            summaries.append(summarise(case, own, found, fewest))
            show(case, own, found)
            for one, search, cells in zip(inputs, own, found, strict=True):
                if search.journal:
                    path = folder / f"geojson/{one.stem}.geojson"
                    _write_geojson(path, cells, screener, search.zoom)
                yield from _rows(case, search, cells, screener.classes)

    header = ["path", "x", "y", "predicted", "p_abnormal", "flagged", "case", "status"]
    header += [f"p_class_{c}" if c == "abnormal" else f"p_{c}" for c in screener.classes]
    write_csv(folder / "cells.csv", header, cell_rows())
    summaries.sort(key=lambda one: -(one.suspicion or 0))
    for rank, one in enumerate(summaries, start=1):
        one.rank = rank
    header = [field.name for field in fields(Summary)]
    write_csv(folder / "cases.csv", header, map(astuple, summaries))
    return summaries


def _rows(case: Case, search: Search, cells: Cells, classes: list[str]) -> Iterator[list[object]]:
    for i, p in enumerate(cells.p):
        answer = [classes[p.argmax()], float(cells.p_abnormal[i]), bool(cells.flagged[i])]
        place = [search.path, *cells.points[i].tolist()]
        yield [*place, *answer, case.name, STATUSES[cells.status[i]] or "ok", *p.tolist()]


def _write_geojson(path: Path, cells: Cells, screener: Screener, zoom: float) -> None:
    """A square on each nucleus, as a QuPath detection. Flagged ones are red."""
    square = round(24 / zoom) * np.array([[-1, -1], [1, -1], [1, 1], [-1, 1], [-1, -1]])
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w") as file:
        file.write('{"type": "FeatureCollection", "features": [')
        for i, point in enumerate(cells.points):
            name, flagged = screener.classes[cells.p[i].argmax()], int(cells.flagged[i])
            properties = {
                "objectType": "detection",
                "name": OWN_NAME.format(name),
                "classification": {"name": name},
                "color": [213, 40, 0] if flagged else [11, 93, 143],
                "measurements": {"p_abnormal": round(cells.p_abnormal[i], 4), "flagged": flagged},
            }
            outline = [(point + square).tolist()]
            geometry: dict[str, object] = {"type": "Polygon", "coordinates": outline}
            if plane := int(cells.plane[i]):  # QuPath shows an object in its own plane alone
                geometry["plane"] = {"c": -1, "z": plane, "t": 0}
            feature = {"type": "Feature", "geometry": geometry, "properties": properties}
            file.write("," * bool(i) + "\n" + json.dumps(feature))
        file.write("\n]}\n")
