"""A map over threads whose results are kept as they come, so that a kill loses little."""

import contextlib
import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import IO

import numpy as np

from papflow.io.arrays import Array
from papflow.io.images.scan import UnreadableError
from papflow.runtime.parallel import in_threads

Entry = Sequence[Array]


def journaled[T](
    path: Path | None,
    work: Callable[[T], Entry],
    items: Sequence[T],
    workers: int,
    advance: Callable[[bool], None] = lambda resumed: None,
) -> Iterator[Entry | str]:
    """An item that cannot be read gives the reason. The next attempt goes on from that item."""

    def attempt(item: T) -> Entry | str:
        try:
            return work(item)
        except UnreadableError as error:
            return str(error)

    with Path(path or os.devnull).open("a+b") as file:
        done = _read(file) if path else []
        for earlier in done:
            advance(True)
            yield earlier
        keeping = bool(path)
        for entry in in_threads(attempt, items[len(done) :], workers=workers, ahead=4):
            if keeping := keeping and not isinstance(entry, str):
                for array in (np.array(len(entry)), *entry):
                    np.save(file, array)
                file.flush()
            advance(False)
            yield entry


def _read(file: IO[bytes]) -> list[Entry]:
    """Drops an entry that was cut short."""
    entries: list[Entry] = []
    end = file.seek(0)
    with contextlib.suppress(EOFError, ValueError):
        while True:
            entries.append([np.load(file) for _ in range(np.load(file))])
            end = file.tell()
    file.truncate(file.seek(end))
    return entries
