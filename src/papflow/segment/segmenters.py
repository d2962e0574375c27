"""The GrabCut scheme or a U-Net, at work on many cells."""

import threading
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from papflow.io.arrays import Pixels
from papflow.runtime.network import Device
from papflow.runtime.parallel import in_processes, in_threads
from papflow.segment.learned import UNet
from papflow.segment.scheme import segment_cell

_loading = threading.Lock()
_unet = lru_cache(2)(UNet)


@dataclass(frozen=True)
class Segmenter:
    """Small enough to send to another process, which loads the network for itself."""

    network: Path | None  # none for the scheme
    device: Device

    def __call__(self, image: Pixels) -> Pixels:
        if not self.network:
            return segment_cell(image)
        with _loading:
            unet = _unet(self.network, Device(1, self.device.card))
        return unet(image)


def spread[R](device: Device, work: Callable[..., R], *columns: Iterable[Any]) -> Iterator[R]:
    """Much of the work holds Python's lock, so it takes processes; but those can't share a card."""
    return (in_threads if device.card else in_processes)(work, *columns, workers=device.threads)
