"""A commit must record the data and the split that its results came from."""

import os
from pathlib import Path

from papflow.io.files import user_path
from papflow.io.results import SPARE, SPLIT
from papflow.specs.errors import PapflowError
from papflow.specs.params import read
from papflow.specs.settings import DataSettings


def require_recorded(data: DataSettings) -> None:
    """DVC updates a data set's .dvc file only if the stage depends on that data."""
    if "DVC_ROOT" not in os.environ:
        return
    root = Path.cwd()
    stages = read(root / "dvc.yaml")["stages"].values()
    deps = [root / name for stage in stages for name in stage.get("deps", [])]
    for source in data.sources:
        path = user_path(source)
        folder = path.parent if path.is_file() else path  # a sheet's images lie beside it
        if not folder.is_relative_to(root):
            continue
        above = [one for one in (folder, *folder.parents) if root in one.parents]
        records = [one.with_name(f"{one.name}.dvc") for one in above] + [*folder.glob("?*.dvc")]
        for record in filter(Path.is_file, records):
            added = record.with_suffix("")
            if not any(added.is_relative_to(dep) or dep.is_relative_to(added) for dep in deps):
                raise PapflowError(
                    f"DVC would not update {record.relative_to(root)} when those files change. "
                    f"List {added.relative_to(root)} under deps in dvc.yaml, or move it into data/."
                )


def warn_of_missing_split(results: Path) -> None:
    lock, here = Path("dvc.lock"), [results / SPLIT, results / SPARE / SPLIT]
    if lock.exists() and SPLIT in lock.read_text() and not any(map(Path.exists, here)):
        print(
            f"Caution: dvc.lock lists a split, but {here[0]} is missing, so the folds are dealt "
            "afresh. To keep the study's test sets, stop now and run 'dvc pull'.",
            flush=True,
        )
