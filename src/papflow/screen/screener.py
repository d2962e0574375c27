"""The cascade at work on one scan: the small network on every tile, then the closer look."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from papflow.imaging.outline import outline
from papflow.imaging.windows import around
from papflow.io.arrays import Ints
from papflow.io.images.scan import Scan
from papflow.models.classifier import Classifier, Image
from papflow.runtime.network import Device, Network
from papflow.runtime.progress import Progress
from papflow.screen import readable
from papflow.screen.cells import (
    BLURRED,
    NOT_EPITHELIAL,
    OFF_SCALE,
    OK,
    STATUSES,
    Cells,
    distinct,
    sides_of,
)
from papflow.screen.describe import Describer
from papflow.screen.detect import SHRINK, find_peaks, own_peaks
from papflow.screen.diagnosis import CaseHead
from papflow.screen.journal import Entry, journaled
from papflow.screen.scale import Scale, settle_scale
from papflow.screen.tiles import Tile
from papflow.specs.recipes import Blend, ScreenerRecipe

AT_ONCE = 16  # cells of a closer look


@dataclass
class Found:
    cells: Cells  # each once, from the top down
    share_read: float
    unread: str  # what the rest is
    damage: str


class Screener:
    def __init__(self, recipe: ScreenerRecipe, device: Device) -> None:
        self.recipe, self.limits, self.threads = recipe, recipe.limits, device.threads
        # Tiles are spread over the cores, which is quicker than spreading each network.
        share = device.shared_by(device.threads)
        self.network = Network(recipe.detector, share)
        # The detector of format 1, which judges no scale, takes half a gigabyte for a tile.
        self._detecting = threading.Semaphore(16 if recipe.judges_scale else 3)
        if closer := recipe.classifier:
            self.classifier = Classifier(closer, share, refusing=bool(closer.refusal_extractors))
        self.head = CaseHead.read(recipe.head) if recipe.head else None
        self.describer = Describer(recipe.extractors, share)
        self.none = Cells.none(len(recipe.classes), 0 if self.head else self.describer.width)

    def scale(self, scan: Scan, mpp: float | None) -> Scale:
        return settle_scale(self.network, self.recipe, scan, mpp)

    def search(
        self,
        scan: Scan,
        scale: Scale,
        tiles: list[Tile],
        journal: Path | None = None,
        advance: Callable[[bool], None] = lambda resumed: None,
    ) -> Found:
        """A slide's tiles are spread over the cores. Fields are for the caller to spread."""
        workers, zoom = self.threads if scan.is_slide else 1, scale.zoom
        parts, areas, damage, lost = [self.none], np.zeros(4), "", 0
        entries = journaled(
            journal, partial(self._search_tile, scan, zoom), tiles, workers, advance
        )
        for tile, entry in zip(tiles, entries, strict=True):
            if isinstance(entry, str):  # its other tiles may still hold what matters
                damage, lost = damage or entry, lost + tile.area
            else:
                areas += entry[0]
                parts.append(Cells(*entry[1:]))
        cells = Cells.joined(parts)
        cells = cells.take(np.lexsort(cells.points.T))
        cells = cells.take(distinct(cells.points * zoom, cells.peak))
        if blend := self.limits.blend:
            journal = journal.with_suffix(".closer") if journal and not damage else None
            failure = self._look_closer(scan, zoom, cells, blend, journal)
            damage = damage or failure
        share, unread = readable.share_read(areas)
        if scale.doubt and share:
            cells.status[cells.status != NOT_EPITHELIAL] = OFF_SCALE
            share, unread = 0, scale.doubt
        return Found(cells, share * (1 - lost / (lost + areas.sum())), unread, damage)

    def _search_tile(self, scan: Scan, zoom: float, tile: Tile) -> Entry:
        """The area of each kind of block, and then the columns of its cells."""
        if (kind := readable.empty_kind(scan, zoom, tile)) is not None:
            return np.eye(4)[kind] * tile.area, *self.none
        pixels, limits = tile.read(scan, zoom, SHRINK), self.limits
        with self._detecting:
            peaks, zoomed = own_peaks(find_peaks(self.network, pixels, limits.nucleus), tile)
        points = np.clip(zoomed / zoom, 0, [scan.width - 1, scan.height - 1]).round().astype("i4")
        kinds, outlines = readable.block_kinds(pixels), outline(pixels, peaks.points)
        blurred = readable.kinds_at(kinds, pixels, peaks.points) == readable.SOFT
        other = peaks.epithelial < limits.epithelial
        odds = np.exp(peaks.classes - peaks.classes.max(axis=1, keepdims=True))
        cells = Cells(
            points=points,
            peak=peaks.height,
            status=np.select([other, blurred], [NOT_EPITHELIAL, BLURRED], OK).astype("i4"),
            plane=np.array([scan.plane_at(x, y) for x, y in points.tolist()], "i4"),
            logit=np.where(other, -np.inf, limits.slope * peaks.abnormal + limits.offset),
            shares=sides_of(odds, self.recipe.normal)[1].astype(np.float32),
            radii=SHRINK * outlines.radii,
            darkness=outlines.darkness,
            features=self.describer.features(pixels, peaks.points, ~other),
        )
        cells = self.head.rescore(cells) if self.head else cells
        return np.bincount(kinds.ravel(), minlength=4) * tile.area / kinds.size, *cells

    def _look_closer(
        self, scan: Scan, zoom: float, cells: Cells, blend: Blend, journal: Path | None
    ) -> str:
        """Changes the cells, and gives the reason if some could not be read."""
        order = np.argsort(-cells.logit, kind="stable")
        order = order[cells.logit[order] > blend.least]
        top, rest = np.split(order, [blend.most or len(order)])
        before, damage = cells.logit.copy(), ""
        nearby = top[np.lexsort((cells.points[top] // 1024).T)]
        groups = [nearby[start : start + AT_ONCE] for start in range(0, len(top), AT_ONCE)]
        progress = Progress(len(groups), lambda text: print(text, flush=True))
        look = partial(self._blended, scan, zoom, cells, blend)
        entries = journaled(journal, look, groups, self.threads if scan.is_slide else 1)
        for rows, entry in zip(groups, entries, strict=True):
            if isinstance(entry, str):
                damage = damage or entry
            else:
                cells.logit[rows], cells.shares[rows], cells.status[rows] = entry
            progress.advance(1, "the closer look:")
        if len(rest):  # or cells that it never saw would take the places of those that it cleared
            last = top[-len(top) // 4 :]
            cells.logit[rest] += min(0, (cells.logit[last] - before[last]).mean())
        return damage

    def _blended(self, scan: Scan, zoom: float, every: Cells, blend: Blend, rows: Ints) -> Entry:
        def read(point: list[int]) -> Image:
            return Image(around(scan, zoom, point[0], point[1], self.recipe.crop), self.recipe.mpp)

        cells = every.take(rows)
        answers = list(self.classifier.assess(cells.points.tolist(), read))
        logit, shares = sides_of(np.array([one.p for one in answers]), self.recipe.normal)
        say = blend.second / (blend.first + blend.second)
        refused = np.array([STATUSES.index(one.reason or "ok") for one in answers])
        return (
            blend.first * cells.logit + blend.second * logit + blend.offset,
            (1 - say) * cells.shares + say * shares,
            np.where(refused == OK, cells.status, refused),
        )
