"""Gather what review.html shows: each case's most suspicious cells, and where they lie."""

from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from papflow.arrays import Pixels
from papflow.files import digest_of
from papflow.imaging.embed import picture
from papflow.imaging.read import UnreadableError
from papflow.imaging.scan import Scan, open_scan, window
from papflow.screen import bethesda
from papflow.screen.batch import Search
from papflow.screen.screener import STATUSES, Cells, Screener
from papflow.tables import as_text

FEWEST = 8  # cells are shown even if none is flagged
MARKS = 2000


class Page:
    def __init__(self, screener: Screener, gallery: int) -> None:
        self.screener, self.gallery = screener, gallery

    def pictures(self, searches: list[Search], found: list[Cells]) -> dict[str, Any]:
        """One case's gallery and overviews."""
        scan = np.repeat(np.arange(len(found)), [len(cells.rows) for cells in found])
        every = Cells(np.vstack([c.rows for c in found]), found[0].normal, found[0].threshold)
        order = np.argsort(-every.p_abnormal, kind="stable")
        count = min(max(every.flagged.sum(), FEWEST), self.gallery)
        odd = order[count:][every.status[order[count:]] > 0]
        shown = np.r_[order[:count], odd[: self.gallery]]
        views: list[dict[str, Any]] = []
        cells: dict[int, dict[str, Any]] = {}
        for number in np.unique(scan[shown]) if len(shown) else _first_readable(searches):
            search, own = searches[number], shown[scan[shown] == number]
            marked = order[(scan[order] == number) & every.flagged[order]][:MARKS]
            cells |= {i: self._cell(search, every, i) | {"view": len(views)} for i in own}
            views.append(_view(search) | {"marks": every.points[marked].tolist()})
        return {"views": views, "gallery": [cells[i] for i in shown]}

    def _cell(self, search: Search, cells: Cells, i: int) -> dict[str, Any]:
        (x, y), side = cells.points[i].tolist(), 2 * self.screener.recipe["crop"]
        left, top = (round(place * search.zoom) - side // 2 for place in (x, y))
        return {
            "x": x,
            "y": y,
            "image": picture(
                _seen(open_scan(search.source.file), search.zoom, left, top, side, side), 80
            ),
            "p": cells.p[i].round(4).tolist(),
            "flagged": bool(cells.flagged[i]),
            "status": STATUSES[cells.status[i]],
        }

    def write(self, path: Path, cases: list[dict[str, Any]]) -> None:
        manifest, here = self.screener.manifest, Path(__file__)
        labels = bethesda.labels(self.screener.classes)
        data = {
            "model": digest_of(manifest["checksum"])[:16],
            "normal": self.screener.normal,
            "labels": [label | {"saved": as_text("label", label["name"])} for label in labels],
            "cases": [case | {"ids": _ids(case)} for case in cases],
        }
        template = here.with_suffix(".html").read_text(encoding="utf-8")
        pages = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined)
        page = pages.from_string(template).stream(
            style=here.with_suffix(".css").read_text(encoding="utf-8"),
            script=here.with_suffix(".js").read_text(encoding="utf-8"),
            data=data,
            figures=manifest["figures"],
            threshold=self.screener.recipe["threshold"],
        )
        page.dump(str(path), encoding="utf-8")


def _first_readable(searches: list[Search]) -> list[int]:
    """A case with no cells still gets a picture, so that the reader can see why."""
    return [number for number, search in enumerate(searches) if search.journal][:1]


def _ids(case: dict[str, Any]) -> dict[str, object]:
    """What keeps a case's corrections in one fold when they are trained on."""
    column = {"patient": "patient", "field": ""}.get(case["kind"], "slide")
    return {column: as_text(column, case["case"])} if column else {}


def _view(search: Search) -> dict[str, Any]:
    scan = open_scan(search.source.file)
    return {
        "name": search.source.file.name,
        "file": str(search.source.file.absolute()),
        "mpp": search.mpp,
        "width": scan.width,
        "height": scan.height,
        "image": picture(_overview(scan, 1000 if search.source.slide else 560), 70),
    }


def _overview(scan: Scan, side: int) -> Pixels:
    """Piece by piece, as a slide may have no small level to read."""
    zoom = min(1, side / max(scan.width, scan.height))
    width, height = (max(1, round(length * zoom)) for length in (scan.width, scan.height))
    step = max(1, int(4096 * zoom))
    rows = [
        np.hstack(
            [
                _seen(scan, zoom, x, y, min(step, width - x), min(step, height - y))
                for x in range(0, width, step)
            ]
        )
        for y in range(0, height, step)
    ]
    return np.vstack(rows)


def _seen(scan: Scan, zoom: float, x: int, y: int, width: int, height: int) -> Pixels:
    """Black where the scan is damaged."""
    try:
        return window(scan, zoom, x, y, width, height)
    except UnreadableError:
        return np.zeros((height, width, 3), np.uint8)
