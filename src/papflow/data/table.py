"""The sample table as steps read it. A step can read only the columns that went into its key."""

from pathlib import Path

import numpy as np

from papflow.data.partition import Partition, partition
from papflow.io.arrays import Array
from papflow.io.store import Index
from papflow.specs.steps import Run

FILE = "table.npz"


class Table:
    def __init__(self, folder: Path, declared: list[str]) -> None:
        self.file, self.declared = folder / FILE, declared

    def __getitem__(self, name: str) -> Array:
        """A column; or one of the external table, as `external.NAME`, or of `files.NAME`."""
        return self.columns(name.partition(".")[0], [name])[0]

    def columns(self, keyed_by: str, names: list[str]) -> list[Array]:
        if keyed_by not in self.declared:
            raise KeyError(f"the column '{keyed_by}' is not part of this step's key")
        with np.load(self.file) as table:
            return [table[name] for name in names]

    def locations(self) -> dict[str, str]:
        """Each file by its digest, the external ones too. Where files lie is in no key."""
        with np.load(self.file) as table:
            names = [name for name in ("external.content", "content") if name in table]
            columns = ((table[name], table[name.replace("content", "location")]) for name in names)
            return {
                str(key): str(file) for pair in columns for key, file in zip(*pair, strict=True)
            }

    def partition(self, run: Run) -> Partition:
        return partition(self["fold"], run)

    def index(self) -> Index:
        return Index.of_images(self["digest"].tolist())
