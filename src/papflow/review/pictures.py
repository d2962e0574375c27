"""A scan's pictures for the review page. They are kept, as a later batch may not have the scan."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from papflow.imaging.data_url import picture
from papflow.imaging.windows import window
from papflow.io.arrays import Pixels
from papflow.io.files import read_json, write_json
from papflow.io.images.scan import UnreadableError
from papflow.screen.batch import Search


class Pictures:
    def __init__(self, search: Search, folder: Path) -> None:
        self.search, self.file = search, (folder / search.journal).with_suffix(".pictures")
        self.known: dict[str, str] = read_json(self.file) if self.file.exists() else {}

    def cell(self, x: int, y: int, side: int) -> str:
        zoom = self.search.zoom
        left, top = (round(place * zoom) - side // 2 for place in (x, y))
        return self._once(f"{x} {y}", lambda: self._seen(zoom, left, top, side, side), 80)

    def overview(self) -> str:
        return self._once("overview", self._overview, 70)

    def save(self) -> None:
        write_json(self.file, self.known)

    def _once(self, name: str, draw: Callable[[], Pixels], quality: int) -> str:
        if name in self.known:
            return self.known[name]
        address = picture(pixels := draw(), quality)
        if pixels.any():
            self.known[name] = address
        return address

    def _overview(self) -> Pixels:
        """Piece by piece, as a slide may have no small level to read."""
        whole = self.search.width, self.search.height
        zoom = min(1, (1000 if self.search.slide else 560) / max(whole))
        width, height = (max(1, round(length * zoom)) for length in whole)
        step = max(1, int(4096 * zoom))
        rows = [
            [
                self._seen(zoom, x, y, min(step, width - x), min(step, height - y))
                for x in range(0, width, step)
            ]
            for y in range(0, height, step)
        ]
        return np.vstack([np.hstack(row) for row in rows])

    def _seen(self, zoom: float, x: int, y: int, width: int, height: int) -> Pixels:
        """Black where the scan is damaged or gone."""
        try:
            return window(self.search.scan(), zoom, x, y, width, height)
        except UnreadableError:
            return np.zeros((height, width, 3), np.uint8)
