"""Digests, atomic writes, locks and folder walks. Standard library only: the Snakefile uses it."""

import fcntl
import hashlib
import json
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from papflow.specs.errors import PapflowError

EXPLAINED = 3  # the exit status of a step that failed, and has said why
DONE = "done.json"  # written last, so a step's folder that has it is whole


def digest_of(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` only if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".partial-{os.getpid()}-{path.name}")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def link(source: Path, target: Path) -> None:
    """A second name for the file or, where the file system has none, a copy."""
    try:
        target.hardlink_to(source.resolve())
    except OSError:
        shutil.copyfile(source, target)


def link_tree(source: Path, target: Path) -> None:
    """Make `target` a second name for the files in `source`, whole or not at all."""
    scratch = target.with_name(f"{target.name}.partial")
    for folder in (scratch, target):
        shutil.rmtree(folder, ignore_errors=True)
    shutil.copytree(source, scratch, copy_function=os.link)
    scratch.rename(target)


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def write_json(path: Path, value: object) -> None:
    with atomic(path) as scratch:
        scratch.write_text(json.dumps(value, indent=1) + "\n")


def try_lock(path: Path) -> IO[str] | None:
    """Hold `path` until the returned file is closed or the process dies, however it dies."""
    path.parent.mkdir(parents=True, exist_ok=True)
    file = path.open("a")
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        file.close()
        return None
    return file


def lock_results(path: Path) -> IO[str]:
    if held := try_lock(path):
        return held
    raise PapflowError(
        "Another papflow run is using this results folder. Wait for it, or use another folder."
    )


def walk(root: Path, unlisted: list[Path] | None = None) -> Iterator[Path]:
    """Every file below `root`, in a fixed order. Follows links, but not round in circles.

    A folder that cannot be listed is an error, unless there is an `unlisted` to put it in.
    """

    def visit(folder: Path, above: frozenset[Path]) -> Iterator[Path]:
        if (real := folder.resolve()) in above:
            return
        try:
            entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
        except OSError:
            if unlisted is None:
                raise
            unlisted.append(folder)
            return
        for entry in entries:
            # A link may lead where we may not look, and then it is left for its reader to fail.
            is_folder = os.path.isdir(entry) if entry.is_symlink() else entry.is_dir()
            yield from visit(Path(entry), above | {real}) if is_folder else [Path(entry)]

    return visit(root, frozenset())


def user_path(text: str) -> Path:
    """A path from the settings. Queued DVC experiments run in a copy without untracked data."""
    path = Path(text).expanduser()
    if not path.exists() and "DVC_ROOT" in os.environ:
        path = Path(os.environ["DVC_ROOT"], path)
    return Path(os.path.abspath(path))


def user_cache() -> Path:
    base = Path(os.environ.get("XDG_CACHE_HOME", "~/.cache"), "papflow")
    return Path(os.environ.get("PAPFLOW_CACHE", base)).expanduser().absolute()


def claim_out(out: Path, command: str, inputs: Iterable[Path]) -> IO[str]:
    """Lock a folder that is new, empty, or this command's from an earlier run."""
    marker = out / f".papflow-{command}"
    for given in inputs:
        if out.resolve().is_relative_to(given.resolve()):
            raise PapflowError(f"{out} is inside the data. Choose a folder outside it.")
        if marker.exists() and given.resolve().is_relative_to(out.resolve()):
            raise PapflowError(
                f"The data is inside {out}, which is rewritten. Choose a new folder."
            )
    if out.exists() and not marker.exists() and (out.is_file() or any(out.iterdir())):
        raise PapflowError(
            f"{out} holds files that are not from papflow {command}. Choose a new folder."
        )
    return lock_results(marker)
