"""Rows that are stored by what they were made from, so that a study makes each only once.

A store is a folder of shards within a step's folder. A new step takes the shards of earlier ones
as hard links, and makes only the rows that they lack. So each step's folder is whole by itself,
and growth costs only the new rows.
"""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from papflow.io.arrays import Array, Ints
from papflow.io.files import atomic, digest_of, link

SHARD_BYTES = 2**26  # and so the most that a kill loses


@dataclass(frozen=True)
class Index:
    """What each item of a store is."""

    ids: Array  # a digest of all that it was made from
    row: Ints  # its image's row in the sample table
    copy: Ints  # 0 for the original, or the number of an augmented copy

    @classmethod
    def of_images(cls, ids: Sequence[str]) -> Index:
        return cls(np.array(ids, str), np.arange(len(ids)), np.zeros(len(ids), int))

    def originals(self) -> Index:
        """They come first."""
        return Index(*(column[self.copy == 0] for column in (self.ids, self.row, self.copy)))

    def copies(self, counts: Ints) -> Index:
        """So many copies of each item."""
        item = np.repeat(np.arange(len(counts)), counts)
        copy = np.arange(len(item)) - np.searchsorted(item, item) + 1
        ids = [f"{one} {number}" for one, number in zip(self.ids[item], copy, strict=True)]
        return Index(np.array(ids, str), self.row[item], copy)


def _read_shard(path: Path) -> Array:
    if path.suffix == ".npy":
        return np.asarray(np.load(path, mmap_mode="r"))
    from papflow.io.vectors import read_vectors  # pixels need no Arrow, which is slow to import

    return read_vectors(path)["features"]


class Store:
    """Reads one store, or several end to end."""

    def __init__(self, *folders: Path) -> None:
        self.shards: list[Path] = []
        parts = []
        for folder in folders:
            with np.load(folder / "index.npz") as saved:
                parts.append(part := dict(saved))
            part["shard"] += len(self.shards)
            self.shards += [folder / name for name in part["names"]]
        ids, row, copy, self._shard, self._offset = (
            np.concatenate([part[name] for part in parts])
            for name in ("ids", "row", "copy", "shard", "offset")
        )
        self.index = Index(ids, row, copy)

    def __len__(self) -> int:
        return len(self._shard)

    def take(self, items: Ints | Sequence[int]) -> Array:
        shard, offset = self._shard[items], self._offset[items]
        values = np.empty(0)
        for number in np.unique(shard):
            stored = _read_shard(self.shards[number])
            if not values.size:
                values = np.empty((len(shard), *stored.shape[1:]), stored.dtype)
            values[shard == number] = stored[offset[shard == number]]
        return values


class StoreWriter:
    """Give `add` a value for each item in `missing`, in that order, and then `close` it."""

    def __init__(
        self, folder: Path, made_from: Index, recipe: object, earlier: Iterable[Path], scratch: Path
    ) -> None:
        """`recipe` is all else that the values depend on. `earlier` are stores to take from."""
        self.folder, self.scratch, self.prefix = folder, scratch, digest_of(recipe)[:16]
        texts = (f"{self.prefix} {one}".encode() for one in made_from.ids.tolist())
        ids = [hashlib.sha256(text).hexdigest()[:32] for text in texts]
        self.index = Index(np.array(ids, str), made_from.row, made_from.copy)
        self._wanted = {one: item for item, one in reversed([*enumerate(ids)])}
        self._names: list[str] = []
        self._places: dict[str, tuple[int, int]] = {}
        self._pending: dict[str, Array] = {}
        folder.mkdir(parents=True)
        self._reuse(
            [
                path
                for one in (*earlier, scratch)
                for path in sorted(one.glob(f"{self.prefix}-*.ids"))
            ]
        )
        self.missing = sorted(self._wanted.values())
        self._order = iter(self.missing)

    def _reuse(self, lists: list[Path]) -> None:
        shards = {path.with_suffix(""): path.read_text().split() for path in lists}
        for shard, ids in shards.items():
            if all(one in self._wanted for one in ids):
                self._adopt(shard, ids)
        # These also hold images that have left the study, which must not stay behind in it.
        for shard, ids in shards.items():
            if useful := [(at, one) for at, one in enumerate(ids) if one in self._wanted]:
                values = _read_shard(shard)
                for at, one in useful:
                    self._keep(one, values[at])

    def add(self, value: Array) -> None:
        self._keep(str(self.index.ids[next(self._order)]), value)

    def _keep(self, one: str, value: Array) -> None:
        del self._wanted[one]
        self._pending[one] = np.array(value)
        if len(self._pending) * value.nbytes >= SHARD_BYTES:
            self._flush()

    def _flush(self) -> None:
        ids, values = list(self._pending), np.stack(list(self._pending.values()))
        vectors = values.ndim == 2 and values.dtype == np.float32
        name = f"{self.prefix}-{digest_of(ids)[:16]}.{'parquet' if vectors else 'npy'}"
        with atomic(self.scratch / name) as file:
            if vectors:
                from papflow.io.vectors import write_vectors

                write_vectors(file, features=values)
            else:
                np.save(file, values)
        with atomic(self.scratch / f"{name}.ids") as file:
            file.write_text("\n".join(ids))
        self._adopt(self.scratch / name, ids)
        self._pending = {}

    def _adopt(self, shard: Path, ids: list[str]) -> None:
        for name in (shard.name, f"{shard.name}.ids"):
            link(shard.with_name(name), self.folder / name)
        for offset, one in enumerate(ids):
            self._places[one] = len(self._names), offset
            self._wanted.pop(one, None)
        self._names.append(shard.name)

    def close(self) -> None:
        if self._pending:
            self._flush()
        places = [self._places[one] for one in self.index.ids.tolist()]
        shard, offset = np.array(places, int).reshape(-1, 2).T
        where = {"names": np.array(self._names, str), "shard": shard, "offset": offset}
        np.savez_compressed(self.folder / "index.npz", **vars(self.index), **where)

    def fill(self, values: Iterable[Array]) -> None:
        for value in values:
            self.add(value)
        self.close()
