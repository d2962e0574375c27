"""Stream images, or a frozen trunk's outputs for them, from files on disk."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import IO, TypeVar

import numpy as np

from papflow.arrays import Array, Ints
from papflow.imaging.transform import random_transform

T = TypeVar("T")
R = TypeVar("R")


@dataclass
class Versions:
    """Each sample's original, and its augmented copies along a second axis."""

    originals: Array
    copies: Array | None = None

    @classmethod
    def open(cls, originals: str, copies: str | None) -> "Versions":
        return cls(*(np.load(path, mmap_mode="r") for path in (originals, copies) if path))

    def items(self, rows: Ints) -> Ints:
        """Every (sample, version) of these rows and no others. Version 0 is the original."""
        count = 1 if self.copies is None else 1 + self.copies.shape[1]
        return np.column_stack([np.repeat(rows, count), np.tile(np.arange(count), len(rows))])

    def one(self, sample: int, version: int) -> Array:
        if self.copies is None or version == 0:
            return np.asarray(self.originals[sample])
        return np.asarray(self.copies[sample, version - 1])


def ahead(work: Callable[[T], R], tasks: Iterable[T], threads: int) -> Iterator[R]:
    """Like map, with a few results made in advance, so that memory stays flat."""
    with ThreadPoolExecutor(threads) as pool:
        pending: deque[Future[R]] = deque()
        for task in tasks:
            pending.append(pool.submit(work, task))
            if len(pending) > threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def training_batches(
    source: Versions,
    items: Ints,
    size: int,
    count: int,
    seed: list[int],
    transform: bool,
    threads: int,
) -> Iterator[tuple[Ints, Array]]:
    """One shuffled epoch of samples and their values. It doesn't depend on the thread count."""
    order = np.random.default_rng(seed).permutation(items)

    def make(number: int) -> tuple[Ints, Array]:
        chosen = order[number * size : (number + 1) * size]
        values = [source.one(sample, version) for sample, version in chosen]
        if transform:
            rng = np.random.default_rng([*seed, number + 1])
            values = [random_transform(image, rng) for image in values]
        return chosen[:, 0], np.stack(values)

    return ahead(make, range(count), min(threads, 4))


def write_array(path: Path, shape: tuple[int, ...], chunks: Iterable[Array]) -> None:
    """Write a .npy file piece by piece. A memory map would turn a full disk into a crash."""
    with path.open("wb") as file:
        for chunk in chunks:
            if not file.tell():
                _write_header(file, shape, chunk)
            file.write(chunk.tobytes())


def _write_header(file: IO[bytes], shape: tuple[int, ...], like: Array) -> None:
    header = {"descr": like.dtype.str, "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(file, header)
