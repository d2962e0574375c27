"""Search every tile of every scan. Each result is kept at once, so a kill loses little."""

import itertools
import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import papflow
from papflow.data.inputs import GivenScale
from papflow.io.files import digest_of, file_digest
from papflow.io.images.read import open_scan, stamp
from papflow.io.images.scan import Scan, UnreadableError
from papflow.runtime.parallel import in_threads, one_thread_each
from papflow.runtime.progress import Progress
from papflow.screen.cases import CaseFile
from papflow.screen.screener import Cells, Screener
from papflow.screen.tiles import Tile, tiles_of

DAMAGED = b"null\n"
MOST_NAMED = 20  # files that cannot be read, on the terminal


@dataclass
class Search:
    """One scan's result, which serves later batches when the scan itself is gone."""

    path: str  # as it was given
    file: str  # absolute
    slide: bool
    journal: str = ""  # a file with a line of JSON for each finished tile, in order
    stamp: str = ""
    width: int = 0
    height: int = 0
    mpp: float | None = None
    zoom: float = 1.0
    problem: str = ""

    def cells(self, screener: Screener, folder: Path) -> Cells:
        lines = (folder / self.journal).read_bytes().splitlines(True) if self.journal else []
        tiles = [np.array(json.loads(line)) for line in lines if line != DAMAGED]
        return screener.cells(tiles, self.zoom)

    def scan(self) -> Scan:
        scan = open_scan(Path(self.file))
        if digest_of(stamp(Path(self.file))) != self.stamp:
            raise UnreadableError("it has changed since it was screened")
        return scan


class Batch:
    def __init__(self, screener: Screener, scale: GivenScale, folder: Path) -> None:
        self.screener, self.scale, self.folder = screener, scale, folder
        code = [file_digest(file) for file in sorted(Path(papflow.__file__).parent.rglob("*.py"))]
        self.version = [code, screener.model.checksum, screener.mpp]
        self.failures = 0

    def search(self, files: list[CaseFile]) -> list[Search]:
        self.folder.mkdir(exist_ok=True)
        searches = [Search(str(s.file), str(s.file.absolute()), s.slide) for s in files]
        sizes = [len(self._prepare(*pair)) for pair in zip(files, searches, strict=True)]
        progress = Progress(sum(sizes), lambda text: print(text, flush=True), every=10)

        def tasks() -> Iterator[tuple[Search, Scan, Tile]]:
            for search in (search for search in searches if search.journal):
                progress.skip(done := _resume(self.folder / search.journal))
                try:
                    scan = search.scan()
                except UnreadableError as error:
                    self._fail(search, str(error))
                    continue
                yield from ((search, scan, tile) for tile in tiles_of(scan, search.zoom)[done:])

        def work(task: tuple[Search, Scan, Tile]) -> tuple[Search, object]:
            search, scan, tile = task
            try:
                return search, self.screener.search(scan, search.zoom, tile)
            except UnreadableError as error:
                return search, str(error)

        with one_thread_each():
            for search, result in in_threads(work, tasks(), workers=self.screener.threads, ahead=4):
                if isinstance(result, str):
                    self._fail(search, result)  # but its other tiles may hold what matters
                line = DAMAGED if isinstance(result, str) else f"{json.dumps(result)}\n".encode()
                with (self.folder / search.journal).open("ab") as journal:
                    journal.write(line)
                progress.advance(1, f"{Path(search.path).name}:")
        if self.failures > MOST_NAMED:
            print(f"Cannot read {self.failures - MOST_NAMED:,} more files.")
        return searches

    def _prepare(self, given: CaseFile, search: Search) -> list[Tile]:
        try:
            if given.problem:
                raise UnreadableError(given.problem)
            scan = open_scan(given.file)
            search.mpp = given.mpp or self.scale.of(scan)
            search.zoom = self.screener.zoom(search.mpp, given.slide)
        except UnreadableError as error:
            self._fail(search, str(error))
            return []
        if scan.unread:
            self._fail(search, scan.unread)
        search.width, search.height = scan.width, scan.height
        search.stamp = digest_of(stamp(Path(search.file)))
        search.journal = f"{digest_of([self.version, search.stamp, search.zoom])[:16]}.jsonl"
        return tiles_of(scan, search.zoom)

    def _fail(self, search: Search, problem: str) -> None:
        if not search.problem:
            search.problem = problem
            self.failures += 1
            if self.failures <= MOST_NAMED:
                print(f"Cannot read {search.path}: {problem}.", flush=True)


def _resume(journal: Path) -> int:
    """How many tiles are done. It goes on from one that was damaged, or cut short by a kill."""
    with journal.open("a+b") as file:
        file.seek(0)
        lengths = [*map(len, itertools.takewhile(lambda line: line.endswith(b"]\n"), file))]
        file.truncate(sum(lengths))
    return len(lengths)
