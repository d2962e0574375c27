"""Gather what review.html shows: each case's most suspicious cells, and where they lie."""

import math
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from papflow.io.files import digest_of
from papflow.io.tables import as_text
from papflow.models.formats import ScreenerModel
from papflow.review import bethesda
from papflow.review.pictures import Pictures
from papflow.screen.batch import Search
from papflow.screen.cells import NOT_EPITHELIAL, OK, STATUSES
from papflow.screen.summary import CaseCells, Summary

FEWEST = 8  # cells are shown even if none is flagged
SIDE = 192  # px after the zoom, of a cell's picture


class Page:
    def __init__(self, model: ScreenerModel, gallery: int, folder: Path) -> None:
        self.model, self.gallery, self.folder = model, gallery, folder
        self.shown: dict[str, dict[str, Any]] = {}  # by case, as the page's script reads it

    def add(self, case: CaseCells) -> None:
        """One case's gallery and overviews."""
        status, scan = case.cells.status, case.scan
        order = np.lexsort([-case.cells.logit, ~case.flagged])
        order = order[status[order] != NOT_EPITHELIAL]
        count = min(max(case.flagged.sum(), FEWEST), self.gallery)
        odd = order[count:][status[order[count:]] != OK]
        shown = np.r_[order[:count], odd[:FEWEST]]
        overviews: list[dict[str, Any]] = []
        cells: dict[int, dict[str, Any]] = {}
        for number in np.unique(scan[shown]) if len(shown) else _first_readable(case.searches):
            pictures = Pictures(case.searches[number], self.folder)
            for i in shown[scan[shown] == number]:
                cells[i] = self._cell(pictures, case, i) | {"overview": len(overviews)}
            marks = case.cells.points[(scan == number) & case.flagged].tolist()
            overviews.append(_overview(pictures) | {"marks": marks})
            pictures.save()
        self.shown[case.case.name] = {
            "overviews": overviews,
            "gallery": [cells[i] for i in shown],
            "unclear": int((status[order] != OK).sum()),
        }

    def _cell(self, pictures: Pictures, case: CaseCells, i: int) -> dict[str, Any]:
        x, y = case.cells.points[i].tolist()
        area, relative = (round(float(one[i]), 1) for one in (case.area, case.relative_area))
        return {
            "x": x,
            "y": y,
            "image": pictures.cell(x, y, SIDE),
            "p": case.p[i].round(4).tolist(),
            "flagged": bool(case.flagged[i]),
            "status": STATUSES[status] if (status := case.cells.status[i]) else "",
            "area": None if math.isnan(area) else area,
            "relative": None if math.isnan(relative) else relative,
        }

    def write(self, path: Path, cases: list[Summary], most_flags: int) -> None:
        model, here = self.model, Path(__file__)
        labels = bethesda.labels(model.recipe.classes)
        data = {
            "model": digest_of(model.checksum)[:16],
            "normal": model.recipe.normal,
            "labels": [label | {"saved": as_text("label", label["name"])} for label in labels],
            "cases": [vars(one) | self.shown[one.case] | {"ids": _ids(one)} for one in cases],
        }
        template = here.with_suffix(".html").read_text(encoding="utf-8")
        pages = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined)
        page = pages.from_string(template).stream(
            style=here.with_suffix(".css").read_text(encoding="utf-8"),
            script=here.with_suffix(".js").read_text(encoding="utf-8"),
            data=data,
            model=model,
            most_flags=most_flags,
        )
        page.dump(str(path), encoding="utf-8")


def _first_readable(searches: list[Search]) -> list[int]:
    """A case with no cells still gets a picture, so that the reader can see why."""
    return [number for number, search in enumerate(searches) if search.journal][:1]


def _ids(case: Summary) -> dict[str, object]:
    """What keeps a case's corrections in one fold when they are trained on."""
    column = {"patient": "patient", "field": ""}.get(case.kind, "slide")
    return {column: as_text(column, case.case)} if column else {}


def _overview(pictures: Pictures) -> dict[str, Any]:
    search = pictures.search
    return {
        "name": Path(search.file).name,
        "file": search.file,
        "mpp": search.mpp,
        "width": search.width,
        "height": search.height,
        "image": pictures.overview(),
    }
