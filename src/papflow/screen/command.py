"""`papflow screen`: search the cases, rank them, and write the tables, GeoJSON and review page."""

import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from papflow import hardware
from papflow.data.geojson import OWN_NAME
from papflow.errors import PapflowError
from papflow.outputs import distinct_stems, staged
from papflow.screen import review
from papflow.screen.batch import Search, search_all
from papflow.screen.cases import Case
from papflow.screen.screener import STATUSES, Cells, Screener
from papflow.tables import write_csv

CASES = ["rank", "case", "kind", "status", "suspicion"]
CASES += ["cells", "readable", "flagged", "files", "reason"]


@dataclass
class Limits:
    fields: int  # the fewest readable cells for a case of fields
    slide: int  # and for one with a slide
    gallery: int


def screen(screener: Screener, cases: list[Case], out: Path, limits: Limits) -> Counter[str]:
    searches = [[Search(source) for source in case.sources] for case in cases]
    every = [search for own in searches for search in own]
    search_all(screener, every, out / ".papflow-tiles", hardware.cores())
    if not any(search.journal for search in every):
        raise PapflowError("Nothing could be screened, for the reasons above.")
    if unscaled := sum(bool(s.journal) and bool(s.mpp) != bool(screener.mpp) for s in every):
        option = "--mpp" if screener.mpp else "--model-mpp"
        print(f"{unscaled} fields were taken as they are. To rescale them, give {option}.")

    with staged(out) as new:
        stems = iter(distinct_stems([search.source.below for search in every]))
        page = review.Page(screener, limits.gallery)
        rows = []

        def cell_rows() -> Iterator[list[object]]:
            """One case at a time is in memory."""
            for case, own in zip(cases, searches, strict=True):
                found = [search.cells(screener) for search in own]
                rows.append(_summary(case, own, found, limits) | page.pictures(own, found))
                for search, cells, stem in zip(own, found, stems, strict=False):
                    if search.journal:
                        _write_geojson(
                            new / f"geojson/{stem}.geojson", cells, screener, search.zoom
                        )
                    yield from _rows(case, search, cells, screener.classes)

        header = ["path", "x", "y", "predicted", "p_abnormal", "flagged", "case", "status"]
        header += [f"p_class_{c}" if c == "abnormal" else f"p_{c}" for c in screener.classes]
        write_csv(new / "cells.csv", header, cell_rows())
        rows.sort(key=lambda row: -(row["suspicion"] or 0))
        for rank, row in enumerate(rows, start=1):
            row["rank"] = rank
        write_csv(new / "cases.csv", CASES, ([row[name] for name in CASES] for row in rows))
        page.write(new / "review.html", rows)
    for old in set((out / ".papflow-tiles").iterdir()) - {search.journal for search in every}:
        old.unlink()
    return Counter(row["status"] for row in rows)


def _summary(case: Case, own: list[Search], found: list[Cells], limits: Limits) -> dict[str, Any]:
    p, status, flagged = (
        np.concatenate([getattr(cells, name) for cells in found])
        for name in ("p_abnormal", "status", "flagged")
    )
    readable, reasons = int((status == 0).sum()), []
    least = limits.slide if any(source.slide for source in case.sources) else limits.fields
    # What could not be read may hold the one abnormal cell, so the rest cannot speak for the case.
    if broken := [search for search in own if search.problem]:
        more = f" (and {len(broken) - 1} more files)" if broken[1:] else ""
        reasons.append(f"{broken[0].source.file.name}{more}: {broken[0].problem}")
    if readable < least and len(broken) < len(own):
        reasons.append(f"{readable:,} readable cells, and it needs {least:,}")
    return {
        "case": case.name,
        "kind": case.kind,
        "status": "cannot assess" if reasons else "ranked",
        "suspicion": float(p.max()) if len(p) else None,
        "cells": len(p),
        "readable": readable,
        "flagged": int(flagged.sum()),
        "files": len(own),
        "reason": "; ".join(reasons),
    }


def _rows(case: Case, search: Search, cells: Cells, classes: list[str]) -> Iterator[list[object]]:
    for i, p in enumerate(cells.p):
        answer = [classes[p.argmax()], float(cells.p_abnormal[i]), bool(cells.flagged[i])]
        place = [str(search.source.file), *cells.points[i].tolist()]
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
            geometry = {"type": "Polygon", "coordinates": [(point + square).tolist()]}
            feature = {"type": "Feature", "geometry": geometry, "properties": properties}
            file.write("," * bool(i) + "\n" + json.dumps(feature))
        file.write("\n]}\n")
