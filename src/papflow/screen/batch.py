"""Search every tile of every scan. Each result is kept at once, so a kill loses little."""

import itertools
import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import papflow
from papflow.arrays import Floats
from papflow.files import digest_of, file_digest
from papflow.imaging.read import UnreadableError
from papflow.imaging.scan import Scan, open_scan, stamp
from papflow.parallel import in_threads, one_thread_each
from papflow.progress import Progress
from papflow.screen.cases import Source
from papflow.screen.screener import Cells, Screener
from papflow.screen.tiles import Tile, tiles_of

DAMAGED = b"null\n"


@dataclass
class Search:
    """One scan's journal: a line of JSON for each finished tile, in order."""

    source: Source
    journal: Path | None = None
    mpp: float | None = None
    zoom: float = 1.0
    problem: str = ""

    def done(self) -> Iterator[Floats]:
        if self.journal:
            with self.journal.open("rb") as lines:
                yield from (np.array(json.loads(line)) for line in lines if line != DAMAGED)

    def fail(self, problem: str) -> None:
        if not self.problem:
            self.problem = problem
            print(f"Cannot read {self.source.file}: {problem}.", flush=True)

    def cells(self, screener: Screener) -> Cells:
        return screener.cells(list(self.done()), self.zoom)


def search_all(screener: Screener, searches: list[Search], folder: Path, threads: int) -> None:
    folder.mkdir(exist_ok=True)
    code = [file_digest(file) for file in sorted(Path(papflow.__file__).parent.rglob("*.py"))]
    version = [code, screener.manifest["checksum"], screener.mpp]
    # Fields are counted without being decoded, so each weighs as much as one tile.
    sizes = [len(_open(screener, one)[1]) if one.source.slide else 1 for one in searches]
    progress = Progress(sum(sizes), lambda text: print(text, flush=True), every=10)

    def tasks() -> Iterator[tuple[Search, Scan, Tile, float]]:
        for search, size in zip(searches, sizes, strict=True):
            scan, tiles = _open(screener, search)
            done = 0
            if scan:
                key = digest_of([version, stamp(search.source.file.absolute()), search.zoom])
                search.journal = folder / f"{key[:16]}.jsonl"
                done = _resume(search.journal)
                yield from ((search, scan, tile, size / len(tiles)) for tile in tiles[done:])
            progress.skip(size * done / len(tiles) if tiles else size)

    def work(task: tuple[Search, Scan, Tile, float]) -> tuple[Search, object, float]:
        search, scan, tile, weight = task
        try:
            return search, screener.search(scan, search.zoom, tile), weight
        except UnreadableError as error:
            return search, str(error), weight

    with one_thread_each():
        for search, result, weight in in_threads(work, tasks(), workers=threads, ahead=4):
            if isinstance(result, str):
                search.fail(result)  # but its other tiles may hold what matters
            if search.journal:
                with search.journal.open("ab") as journal:
                    journal.write(
                        DAMAGED if isinstance(result, str) else f"{json.dumps(result)}\n".encode()
                    )
            progress.advance(weight, f"{search.source.file.name}:")


def _open(screener: Screener, search: Search) -> tuple[Scan | None, list[Tile]]:
    try:
        if search.source.problem:
            raise UnreadableError(search.source.problem)
        scan = open_scan(search.source.file)
        # A slide knows its own scale better than an option that was meant for a whole batch.
        search.mpp = search.source.mpp or scan.mpp or search.source.usual_mpp
        search.zoom = screener.zoom(search.mpp, search.source.slide)
    except UnreadableError as error:
        search.fail(str(error))
        return None, []
    return scan, tiles_of(scan, search.zoom)


def _resume(journal: Path) -> int:
    """How many tiles are done. It goes on from one that was damaged, or cut short by a kill."""
    with journal.open("a+b") as file:
        file.seek(0)
        lengths = [*map(len, itertools.takewhile(lambda line: line.endswith(b"]\n"), file))]
        file.truncate(sum(lengths))
    return len(lengths)
