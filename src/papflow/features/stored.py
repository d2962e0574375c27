"""Features of a study's stored images."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np

from papflow.imaging.measure import colour_statistics
from papflow.io.arrays import Array, Floats
from papflow.io.store import Index, Store
from papflow.runtime.network import Device, Forward, Network, through
from papflow.runtime.parallel import in_threads

FOLDER = "vectors"  # the store, within a step's folder


def run_networks(
    paths: list[Path], images: Store, items: Sequence[int], device: Device, views: int = 1
) -> Iterator[Array]:
    """The last network's output for each of these items."""
    if not items:
        return
    example = images.take(items[:1])[0]
    workers, count = device.workers(len(example)), device.batch(example)
    networks: list[Forward] = [Network(path, device.shared_by(workers)) for path in paths]

    def work(start: int) -> Array:
        return through(networks, images.take(items[start : start + count]), views)

    for batch in in_threads(work, range(0, len(items), count), workers=workers):
        yield from batch


def colour_features(images: Store, items: Sequence[int]) -> Iterator[Floats]:
    for start in range(0, len(items), 64):
        yield from colour_statistics(images.take(items[start : start + 64]))


@dataclass
class Joined:
    """Several steps' features side by side, for the items that all have."""

    index: Index
    values: Floats
    widths: list[int]


@lru_cache(1)  # runs share frozen features
def join_features(*steps: Path) -> Joined:
    stores = [Store(step / FOLDER) for step in steps]
    shortest = min(stores, key=len)  # originals come before copies
    parts = [store.take(np.arange(len(shortest))) for store in stores]
    values = np.hstack(parts) if parts[1:] else parts[0]
    return Joined(shortest.index, values, [part.shape[1] for part in parts])
