"""`papflow screen`: search the cases, rank them, and write the tables, GeoJSON and review page."""

import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from papflow import hardware
from papflow.batches import Input, add_batch, write_record
from papflow.data.ids import fold_case, too_close
from papflow.data.qupath import OWN_NAME
from papflow.errors import PapflowError, first_few
from papflow.files import digest_of
from papflow.inference.inputs import GivenScale
from papflow.outputs import staged
from papflow.screen import review
from papflow.screen.batch import Batch, Search
from papflow.screen.cases import Case, Source
from papflow.screen.screener import STATUSES, Cells, Screener
from papflow.tables import write_csv

JOURNAL_FORMAT = 1  # batches in different formats are not added up
CASES = ["rank", "case", "kind", "status", "suspicion"]
CASES += ["cells", "readable", "flagged", "files", "reason"]


@dataclass
class Limits:
    fields: int  # the fewest readable cells for a case of fields
    slide: int  # and for one with a slide
    gallery: int


def screen(
    screener: Screener, sources: list[Source], scale: GivenScale, out: Path, limits: Limits
) -> Counter[str]:
    """Add to what the folder holds. Counts the statuses of all its cases."""
    model = digest_of([JOURNAL_FORMAT, screener.manifest["checksum"], screener.mpp])
    batch = [Input.of(source.file, source.below, list(source.case)) for source in sources]
    inputs, journals = add_batch(out, model, batch), out / ".papflow-tiles"
    cases = _cases(inputs)
    if grown := sum(0 < sum(not one.result for one in own) < len(own) for own in cases.values()):
        print(f"Cases of earlier batches that get more files: {grown:,}.")

    wanted = {one.real: one for one in inputs if not one.result}
    sources = [source for source, one in zip(sources, batch, strict=True) if one.real in wanted]
    searches = Batch(screener, scale, journals).search(sources, hardware.cores())
    if searches and not any(search.journal for search in searches):
        raise PapflowError("Nothing could be screened, for the reasons above.")
    for one, search in zip((one for one in batch if one.real in wanted), searches, strict=True):
        one.result, one.failed = asdict(search), not search.journal
    if unscaled := sum(bool(s.journal) and bool(s.mpp) != bool(screener.mpp) for s in searches):
        option = "--mpp" if screener.mpp else "--model-mpp"
        print(f"{unscaled} fields were taken as they are. To rescale them, give {option}.")
    scale.tell([one.mpp for one, source in zip(searches, sources, strict=True) if not source.mpp])

    with staged(out) as new:
        statuses = _write(new, screener, cases, journals, limits)
        write_record(new, model, inputs)
    used = {Path(one.result["journal"]).stem for one in inputs}
    for old in [file for file in journals.iterdir() if file.stem not in used]:
        old.unlink()
    return statuses


def _cases(inputs: list[Input]) -> dict[Case, list[Input]]:
    """Where two cases have one name, such as two days' P1, the later gets its path too."""
    by_key: dict[tuple[str, ...], list[Input]] = {}
    for one in inputs:
        by_key.setdefault(tuple(one.case[:2]), []).append(one)
    firsts = [Case(*own[0].case) for own in by_key.values()]
    if unclear := too_close("patient", [case.name for case in firsts if case.kind == "patient"]):
        raise PapflowError(
            "\n  ".join(["The batches leave the cases unclear:", *first_few(unclear)])
        )
    cases, names = {}, set()
    for case, own in zip(firsts, by_key.values(), strict=True):
        where = case.kind if case.kind == "patient" else case.key
        name = f"{case.name} ({where})" if fold_case(case.name) in names else case.name
        names.add(fold_case(name))
        cases[case._replace(name=name)] = own
    return cases


def _write(
    new: Path, screener: Screener, cases: dict[Case, list[Input]], journals: Path, limits: Limits
) -> Counter[str]:
    page, rows = review.Page(screener, limits.gallery, journals), []

    def cell_rows() -> Iterator[list[object]]:
        """One case at a time is in memory."""
        for case, inputs in cases.items():
            own = [Search(**one.result) for one in inputs]
            found = [search.cells(screener, journals) for search in own]
            rows.append(_summary(case, own, found, limits) | page.pictures(own, found))
            for one, search, cells in zip(inputs, own, found, strict=True):
                if search.journal:
                    _write_geojson(
                        new / f"geojson/{one.stem}.geojson", cells, screener, search.zoom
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
    return Counter(row["status"] for row in rows)


def _summary(case: Case, own: list[Search], found: list[Cells], limits: Limits) -> dict[str, Any]:
    p, status, flagged = (
        np.concatenate([getattr(cells, name) for cells in found])
        for name in ("p_abnormal", "status", "flagged")
    )
    readable, reasons = int((status == 0).sum()), []
    least = limits.slide if any(search.slide for search in own) else limits.fields
    # What could not be read may hold the one abnormal cell, so the rest cannot speak for the case.
    if broken := [search for search in own if search.problem]:
        more = f" (and {len(broken) - 1} more files)" if broken[1:] else ""
        reasons.append(f"{Path(broken[0].path).name}{more}: {broken[0].problem}")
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
