"""What a model of diagnoses answered for the cases that it held out."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from papflow.io.arrays import Bools, Floats, Ints
from papflow.io.vectors import read_vectors, write_vectors


class Answers(NamedTuple):
    case: Ints
    external: Ints  # 1 for a case of the external set
    p: Floats  # of each grade
    thresholds: Floats  # its run's, for each grade or worse

    @classmethod
    def joined(cls, parts: Iterable[Answers]) -> Answers:
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    @classmethod
    def read(cls, path: Path) -> Answers:
        return cls(**read_vectors(path))

    def write(self, path: Path) -> None:
        write_vectors(path, **self._asdict())

    def take(self, rows: Bools | Ints) -> Answers:
        return Answers._make(column[rows] for column in self)
