"""Put a command's new files in place of its old ones, and lose nothing that a user put there."""

import contextlib
import itertools
import shutil
from collections.abc import Collection, Iterator
from pathlib import Path

from papflow.io.files import file_digest, read_json, walk, write_json

LEDGER = ".papflow-files.json"  # the digests of what we wrote


@contextlib.contextmanager
def staged(out: Path, keep: Collection[str] = ()) -> Iterator[Path]:
    """Yield an empty folder. Only if the block succeeds do its files go to `out`.

    Our earlier files are removed, but for those named in `keep`.
    """
    staging = out / ".papflow-new"
    shutil.rmtree(staging, ignore_errors=True)
    staging.mkdir(parents=True)
    try:
        yield staging
        _swap(staging, out, keep)
    finally:
        shutil.rmtree(staging, ignore_errors=True)


def _swap(staging: Path, out: Path, keep: Collection[str]) -> None:
    old: dict[str, list[str]] = read_json(out / LEDGER) if (out / LEDGER).exists() else {}
    new = {str(file.relative_to(staging)): [file_digest(file)] for file in walk(staging)}
    kept = {name: digests for name, digests in old.items() if name in keep and name not in new}
    ours = {name: old.get(name, []) + new.get(name, []) for name in old | new if name not in kept}
    write_json(out / LEDGER, kept | ours)  # first, so that a kill leaves no file unaccounted for
    for name in sorted(ours, key=lambda name: name.startswith(".")):  # a record of the rest last
        target = out / name
        if target.is_file() and file_digest(target) not in ours[name]:
            set_aside(target)
        if name in new:
            target.parent.mkdir(parents=True, exist_ok=True)
            (staging / name).replace(target)
        else:
            target.unlink(missing_ok=True)
            with contextlib.suppress(OSError):
                for folder in Path(name).parents[:-1]:
                    (out / folder).rmdir()
    write_json(out / LEDGER, kept | new)


def set_aside(file: Path) -> None:
    names = (file.with_stem(f"{file.stem}.yours{n if n > 1 else ''}") for n in itertools.count(1))
    kept = file.rename(next(name for name in names if not name.exists()))
    print(f"{file} may hold changes of yours, so it is kept as {kept.name}.")
