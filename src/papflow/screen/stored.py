"""What a job found in each of its scans, kept under a name that goes by the scan's content."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np

from papflow.io.arrays import Floats
from papflow.io.files import digest_of, link, read_json, write_json
from papflow.screen.batch import Search
from papflow.screen.cells import Cells
from papflow.specs.dataset import ScanKey


def name_of(scan: ScanKey) -> str:
    return digest_of([scan.digest, scan.mpp])[:24]


@dataclass
class Stored:
    """Its files lie beside `record`, under the same stem."""

    record: Path

    def __post_init__(self) -> None:
        saved = read_json(self.record)
        self.starter_knows: bool = saved.pop("starter_knows")
        self.search = Search(**saved)

    @classmethod
    def keep(cls, search: Search, journals: Path, starter_knows: bool, record: Path) -> None:
        """It names no file, so it serves wherever the scan lies."""
        if search.journal:
            _link_arrays(journals / search.journal, record)
        bare = replace(search, path="", file="", stamp="", journal=search.journal and record.name)
        write_json(record, asdict(bare) | {"starter_knows": starter_knows})

    def copy_to(self, folder: Path) -> None:
        _link_arrays(self.record, folder / self.record.name)
        (folder / self.record.name).unlink(missing_ok=True)
        link(self.record, folder / self.record.name)

    def restored(self, listed: Search, journals: Path) -> Search:
        """As `papflow screen` keeps it. The folder's name stands for the model and the code."""
        journal = self.search.journal and f"{self.record.parent.name}-{self.record.stem}.tiles"
        if journal:
            _link_arrays(self.record, journals / journal)
        return replace(
            self.search, path=listed.path, file=listed.file, stamp=listed.stamp, journal=journal
        )

    def cells(self) -> Cells:
        return self.search.cells(0, self.record.parent)

    def features(self) -> Floats:
        return np.asarray(np.load(self.record.with_suffix(".npy"), mmap_mode="r"))


def _link_arrays(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    for suffix in (".npz", ".npy"):
        if source.with_suffix(suffix).exists():
            target.with_suffix(suffix).unlink(missing_ok=True)
            link(source.with_suffix(suffix), target.with_suffix(suffix))


def records_in(steps: Iterable[Path]) -> dict[str, Path]:
    """By name."""
    return {record.stem: record for step in steps for record in step.glob("*/*.json")}
