"""Gather what review.html shows: each case's most suspicious cells, and where they lie."""

from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from papflow.io.files import digest_of
from papflow.io.tables import as_text
from papflow.review import bethesda
from papflow.review.pictures import Pictures
from papflow.screen.batch import Search
from papflow.screen.cases import Case
from papflow.screen.ranking import Summary
from papflow.screen.screener import STATUSES, Cells, Screener

FEWEST = 8  # cells are shown even if none is flagged
MARKS = 2000


class Page:
    def __init__(self, screener: Screener, gallery: int, folder: Path) -> None:
        self.screener, self.gallery, self.folder = screener, gallery, folder
        self.shown: dict[str, dict[str, Any]] = {}  # by case, as the page's script reads it

    def add(self, case: Case, searches: list[Search], found: list[Cells]) -> None:
        """One case's gallery and overviews."""
        scan = np.repeat(np.arange(len(found)), [len(cells.rows) for cells in found])
        every = Cells(np.vstack([c.rows for c in found]), found[0].normal, found[0].threshold)
        order = np.argsort(-every.p_abnormal, kind="stable")
        count = min(max(every.flagged.sum(), FEWEST), self.gallery)
        odd = order[count:][every.status[order[count:]] > 0]
        shown = np.r_[order[:count], odd[: self.gallery]]
        overviews: list[dict[str, Any]] = []
        cells: dict[int, dict[str, Any]] = {}
        for number in np.unique(scan[shown]) if len(shown) else _first_readable(searches):
            pictures, own = Pictures(searches[number], self.folder), shown[scan[shown] == number]
            marked = order[(scan[order] == number) & every.flagged[order]][:MARKS]
            cells |= {i: self._cell(pictures, every, i) | {"overview": len(overviews)} for i in own}
            overviews.append(_overview(pictures) | {"marks": every.points[marked].tolist()})
            pictures.save()
        self.shown[case.name] = {"overviews": overviews, "gallery": [cells[i] for i in shown]}

    def _cell(self, pictures: Pictures, cells: Cells, i: int) -> dict[str, Any]:
        x, y = cells.points[i].tolist()
        return {
            "x": x,
            "y": y,
            "image": pictures.cell(x, y, 2 * self.screener.recipe.crop),
            "p": cells.p[i].round(4).tolist(),
            "flagged": bool(cells.flagged[i]),
            "status": STATUSES[cells.status[i]],
        }

    def write(self, path: Path, cases: list[Summary]) -> None:
        model, here = self.screener.model, Path(__file__)
        labels = bethesda.labels(self.screener.classes)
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
