"""Stream images, or a frozen trunk's outputs for them, from files on disk."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from papflow.arrays import Array, Ints
from papflow.parallel import in_threads

# Changes an image, and its target if that is a mask.
Transform = Callable[[Array, Array, np.random.Generator], tuple[Array, Array]]


@dataclass
class Versions:
    """Each sample's original, and augmented copies with the sample and number of each."""

    originals: Array
    copies: Array = field(default_factory=lambda: np.empty(0))
    index: Ints = field(default_factory=lambda: np.empty((0, 2), int))

    @classmethod
    def open(cls, files: dict[str, str]) -> "Versions":
        return cls(**{kind: np.load(path, mmap_mode="r") for kind, path in files.items()})

    def rows(self) -> tuple[Ints, Ints]:
        """The sample and copy number of every row. Originals come first, as copy 0."""
        samples = np.arange(len(self.originals))
        sample, copy = np.vstack([np.column_stack([samples, 0 * samples]), self.index]).T
        return sample, copy

    def __getitem__(self, row: int) -> Array:
        count = len(self.originals)
        return np.asarray(self.originals[row] if row < count else self.copies[row - count])


def training_batches(
    source: Versions,
    targets: Array,
    rows: Ints,
    size: int,
    count: int,
    seed: list[int],
    transform: Transform | None,
    threads: int,
) -> Iterator[tuple[Array, Array]]:
    """One shuffled epoch of values and targets. It doesn't depend on the number of threads."""
    sample = source.rows()[0]
    order = np.random.default_rng(seed).permutation(rows[np.argsort(sample[rows], kind="stable")])

    def make(number: int) -> tuple[Array, Array]:
        chosen = order[number * size : (number + 1) * size]
        values = np.empty((len(chosen), *source.originals.shape[1:]), source.originals.dtype)
        wanted, rng = np.array(targets[sample[chosen]]), np.random.default_rng([*seed, number + 1])
        for i, row in enumerate(chosen):
            pair = source[row], wanted[i]
            values[i], wanted[i] = transform(*pair, rng) if transform else pair
        return values, wanted

    return in_threads(make, range(count), workers=min(threads, 4))


@contextmanager
def array_writer(path: Path, shape: tuple[int, ...]) -> Iterator[Callable[[Array], None]]:
    """Write a .npy file piece by piece. A memory map would turn a full disk into a crash."""

    def write(chunk: Array) -> None:
        if not file.tell():
            header = {"descr": chunk.dtype.str, "fortran_order": False, "shape": shape}
            np.lib.format.write_array_header_1_0(file, header)
        file.write(np.ascontiguousarray(chunk).data)

    with path.open("wb") as file:
        yield write


def write_array(path: Path, shape: tuple[int, ...], chunks: Iterable[Array]) -> None:
    with array_writer(path, shape) as write:
        for chunk in chunks:
            write(chunk)
