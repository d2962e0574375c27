"""Put a command's new files in place of its old ones, and lose nothing that a user put there."""

import contextlib
import itertools
import shutil
from collections.abc import Iterator
from pathlib import Path

from papflow.files import file_digest, read_json, walk, write_json

LEDGER = ".papflow-files.json"  # the digests of what we wrote


@contextlib.contextmanager
def staged(out: Path) -> Iterator[Path]:
    """Yield an empty folder. Only if the block succeeds do its files go to `out`."""
    staging = out / ".papflow-new"
    shutil.rmtree(staging, ignore_errors=True)
    staging.mkdir(parents=True)
    try:
        yield staging
        _swap(staging, out)
    finally:
        shutil.rmtree(staging, ignore_errors=True)


def _swap(staging: Path, out: Path) -> None:
    old: dict[str, list[str]] = read_json(out / LEDGER) if (out / LEDGER).exists() else {}
    new = {str(file.relative_to(staging)): [file_digest(file)] for file in walk(staging)}
    ours = {name: old.get(name, []) + new.get(name, []) for name in old | new}
    write_json(out / LEDGER, ours)  # first, so that a kill halfway leaves no file unaccounted for
    for name, digests in ours.items():
        target = out / name
        if target.is_file() and file_digest(target) not in digests:
            _set_aside(target)
        if name in new:
            target.parent.mkdir(parents=True, exist_ok=True)
            (staging / name).replace(target)
        else:
            target.unlink(missing_ok=True)
            with contextlib.suppress(OSError):
                for folder in Path(name).parents[:-1]:
                    (out / folder).rmdir()
    write_json(out / LEDGER, new)


def _set_aside(file: Path) -> None:
    names = (file.with_stem(f"{file.stem}.yours{n if n > 1 else ''}") for n in itertools.count(1))
    kept = file.rename(next(name for name in names if not name.exists()))
    print(f"{file} is not as papflow wrote it, so it is kept as {kept.name}.")


def distinct_stems(paths: list[Path]) -> list[str]:
    """Output names. Where a.jpg and a.png would share one, the later gets a number."""
    taken: set[str] = set()
    stems = []
    for path in paths:
        stem, number = path.with_suffix("").as_posix(), 1
        while stem.casefold() in taken:
            number += 1
            stem = f"{path.with_suffix('').as_posix()}~{number}"
        taken.add(stem.casefold())
        stems.append(stem)
    return stems
