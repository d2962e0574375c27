"""Shuffled batches of stored images, or of a frozen base's activations for them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from papflow.io.arrays import Array, Ints
from papflow.io.store import Store
from papflow.runtime.parallel import in_threads

# Changes an image, and its target if that is a mask.
Transform = Callable[[Array, Array, np.random.Generator], tuple[Array, Array]]


@dataclass
class TrainingData:
    images: Store  # the originals in the table's order, and then any copies
    targets: Array  # a class or a mask for each row of the table
    training: Ints  # items of the store, copies included
    validation: Ints
    size: int
    loss: Any
    transform: Transform | None


def training_batches(
    data: TrainingData, size: int, count: int, seed: list[int], threads: int
) -> Iterator[tuple[Array, Array]]:
    """One shuffled epoch of values and targets. It doesn't depend on the number of threads."""
    row = data.images.index.row
    by_row = data.training[np.argsort(row[data.training], kind="stable")]
    order = np.random.default_rng(seed).permutation(by_row)

    def make(number: int) -> tuple[Array, Array]:
        chosen = order[number * size : (number + 1) * size]
        values, targets = data.images.take(chosen), data.targets[row[chosen]]
        if data.transform:
            rng = np.random.default_rng([*seed, number + 1])
            for i in range(len(chosen)):
                values[i], targets[i] = data.transform(values[i], targets[i], rng)
        return values, targets

    return in_threads(make, range(count), workers=min(threads, 4))
