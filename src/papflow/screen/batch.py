"""Search every scan of a batch, and keep what is found in the output folder."""

import itertools
import threading
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

import papflow
from papflow.data.inputs import GivenScale
from papflow.io.files import atomic, digest_of, file_digest
from papflow.io.images.read import open_scan, stamp
from papflow.io.images.scan import Scan, UnreadableError
from papflow.runtime.parallel import in_threads, one_thread_each
from papflow.runtime.progress import Progress
from papflow.screen.cases import CaseFile
from papflow.screen.cells import Cells
from papflow.screen.screener import Screener
from papflow.screen.tiles import tiles_of

MOST_NAMED = 20  # files that cannot be read, on the terminal


@dataclass
class Search:
    """One scan's result, which serves later batches when the scan itself is gone."""

    path: str  # as it was given
    file: str  # absolute
    slide: bool
    journal: str = ""  # its file of finished tiles; those of its cells and pictures lie beside it
    stamp: str = ""
    width: int = 0
    height: int = 0
    mpp: float | None = None
    zoom: float = 1.0
    scale: str = ""  # where the zoom comes from
    share_read: float = 0
    unread: str = ""  # what the rest of the picture is
    problem: str = ""  # with the file itself

    def cells(self, classes: int, folder: Path) -> Cells:
        if not self.journal:
            return Cells.none(classes)
        with np.load((folder / self.journal).with_suffix(".npz")) as saved:
            return Cells(**saved, features=np.empty((len(saved["peak"]), 0), np.float16))

    def scan(self) -> Scan:
        scan = open_scan(Path(self.file))
        if digest_of(stamp(Path(self.file))) != self.stamp:
            raise UnreadableError("it has changed since it was screened")
        return scan


def opened(given: CaseFile, scale: GivenScale) -> tuple[Search, Scan | None]:
    """What is known before the search, such as the scale that was stated or given."""
    search = Search(str(given.file), str(given.file.absolute()), given.slide, problem=given.problem)
    try:
        if not given.problem:
            scan = open_scan(given.file)
            search.stamp = digest_of(stamp(Path(search.file)))
            search.mpp = given.mpp or scale.of(scan)
            return search, scan
    except UnreadableError as error:
        search.problem = str(error)
    return search, None


def telling(searches: Iterable[Search], say: Callable[[str], None]) -> list[Search]:
    """Names the files that cannot be read, as they come."""
    every, failures = [], 0
    for search in searches:
        every.append(search)
        if search.problem and (failures := failures + 1) <= MOST_NAMED:
            say(f"Cannot read {search.path}: {search.problem}.")
    if failures > MOST_NAMED:
        say(f"Cannot read {failures - MOST_NAMED:,} more files.")
    return every


class Batch:
    def __init__(
        self,
        screener: Screener,
        model: str,
        scale: GivenScale,
        folder: Path,
        say: Callable[[str], None],
    ) -> None:
        self.screener, self.scale, self.folder, self.say = screener, scale, folder, say
        code = [file_digest(file) for file in sorted(Path(papflow.__file__).parent.rglob("*.py"))]
        self.version = [code, model]
        self._telling = threading.Lock()

    def search(self, files: list[CaseFile]) -> Iterator[Search]:
        self.folder.mkdir(exist_ok=True)
        total = sum(one.pixels for one in files)
        self.progress = Progress(total, self.say, every=10)
        with one_thread_each():
            for slide, alike in itertools.groupby(files, lambda one: one.slide):
                workers = 1 if slide else self.screener.threads
                yield from in_threads(self._search, alike, workers=workers, ahead=4)

    def _search(self, given: CaseFile) -> Search:
        search, scan = opened(given, self.scale)
        if not scan:
            return search
        try:
            scale = self.screener.scale(scan, search.mpp)
        except UnreadableError as error:
            return replace(search, mpp=None, problem=str(error))
        search.width, search.height = scan.width, scan.height
        search.mpp, search.zoom, search.scale = scale.mpp, scale.zoom, scale.source
        search.journal = f"{digest_of([self.version, search.stamp, vars(scale)])[:16]}.tiles"
        journal, tiles = self.folder / search.journal, tiles_of(scan, scale.zoom)

        def advance(resumed: bool) -> None:
            with self._telling:
                if resumed:
                    self.progress.skip(given.pixels / len(tiles))
                else:
                    self.progress.advance(given.pixels / len(tiles), f"{given.file.name}:")

        found = self.screener.search(scan, scale, tiles, journal, advance)
        columns = found.cells._asdict()
        if (features := columns.pop("features")).shape[1]:  # apart, so that memory can map them
            with atomic(journal.with_suffix(".npy")) as scratch:
                np.save(scratch, features)
        with atomic(journal.with_suffix(".npz")) as scratch:
            np.savez(scratch, allow_pickle=False, **columns)
        search.share_read, search.unread = found.share_read, found.unread
        search.problem = scan.unread or found.damage
        return search
