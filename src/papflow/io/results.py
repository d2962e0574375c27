"""The results folder: fixed names for the current study, beside keyed folders for every step."""

import shutil
from pathlib import Path

from papflow.io.files import DONE, lock_results, read_json, walk, write_json
from papflow.io.outputs import staged
from papflow.specs.errors import PapflowError

SPLIT = "split.json"
CURRENT = "steps/current.json"  # the keys of the steps that were last asked for
ARCHIVE = "cache/archive.json"  # what `papflow screen` wants searched
SPARE = "cache/spare"  # in a checkout; `dvc exp run` deletes all that dvc.lock does not list yet


def publish(results: Path, places: dict[Path, str], keys: list[str]) -> str:
    """Copy each folder's files to its place, and only then swap, in case the disk is full."""
    with staged(results) as new:
        try:
            for source, name in places.items():
                shutil.copytree(
                    source, new / name, copy_function=shutil.copyfile, dirs_exist_ok=True
                )
        except OSError as error:
            raise PapflowError(
                f"Cannot copy the results into {results.resolve()}. Make room, and run again."
            ) from error
        summary = (new / "summary.txt").read_text(encoding="utf-8")
        (new / "summary.txt").unlink()
        if (settings := results / "cache/params.yaml").exists():  # from papflow run
            shutil.copyfile(settings, new / "params.yaml")
        else:  # git and DVC restore a checkout's results, so no ledger can know them
            for old in (results / path.name for path in new.iterdir()):
                shutil.rmtree(old) if old.is_dir() else old.unlink(missing_ok=True)
            (results / SPARE).mkdir(exist_ok=True)
            shutil.copyfile(new / SPLIT, results / SPARE / SPLIT)
    write_json(results / CURRENT, keys)
    return f"\n{summary}\nReport: {(results / 'report.html').resolve()}"


def drop_superseded(results: Path, current: list[Path]) -> None:
    """Delete earlier makings of these steps, if all their stored items are in the present ones.

    They share their files by hard links, but DVC turns each link into a copy.
    """

    def shards(folder: Path) -> set[Path]:
        return {file.relative_to(folder) for file in folder.glob("*/*.ids")}

    for folder in filter(shards, current):
        title = (folder / DONE).exists() and read_json(folder / DONE)["title"]
        for old in (done.parent for done in [*folder.parent.glob(f"*/{DONE}")]):
            if old in current or read_json(old / DONE)["title"] != title:
                continue
            if shards(old) < shards(folder):
                (old / DONE).unlink()
                shutil.rmtree(old)
                shutil.rmtree(results / SPARE / old.name, ignore_errors=True)


def prune(results: Path) -> str:
    """Delete the steps that the last finished study did not use."""
    if not (results / CURRENT).exists():
        raise PapflowError(f"{results} holds no finished study. Name a results folder.")
    with lock_results(results / "cache/lock"):
        keep = set(read_json(results / CURRENT))
        folders = [*results.glob("steps/*/*/"), *results.glob("cache/*/*/")]
        old = [folder for folder in folders if folder.name not in keep]
        size = sum(file.stat().st_size for folder in old for file in walk(folder))
        for folder in old:
            (folder / DONE).unlink(missing_ok=True)  # first, in case this is interrupted
            shutil.rmtree(folder)
        for file in [*results.glob("logs/*/*.log"), *results.glob("cache/jobs/*")]:
            if file.stem not in keep:
                file.unlink()
    return f"Deleted {len(old)} old steps, {size / 1e9:.2f} GB."
