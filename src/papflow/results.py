"""The results folder: fixed names for the current study, beside keyed folders for every step."""

import shutil
from pathlib import Path

from papflow.errors import PapflowError
from papflow.files import DONE, lock_results, read_json, walk, write_json


def publish(results: Path, folders: list[Path], models: dict[str, Path], keys: list[str]) -> str:
    """Copy first and swap afterwards, so that a full disk leaves the earlier results whole."""
    staging = results / "cache/publishing"
    shutil.rmtree(staging, ignore_errors=True)
    copies = [(folder, staging) for folder in folders]
    copies += [(folder / "public", staging / "models" / name) for name, folder in models.items()]
    try:
        for source, target in copies:
            shutil.copytree(source, target, copy_function=shutil.copyfile, dirs_exist_ok=True)
    except OSError as error:
        shutil.rmtree(staging, ignore_errors=True)
        raise PapflowError(
            f"Cannot copy the results: {error}. Make room, and run again."
        ) from error
    summary = (staging / "summary.txt").read_text(encoding="utf-8")
    (staging / "summary.txt").unlink()
    for new in staging.iterdir():
        if new.is_dir():
            shutil.rmtree(results / new.name, ignore_errors=True)
        new.replace(results / new.name)
    write_json(results / "steps/current.json", keys)
    return f"\n{summary}\nReport: {(results / 'report.html').resolve()}"


def prune(results: Path) -> str:
    """Delete the steps that the last finished study did not use."""
    if not (results / "steps/current.json").exists():
        raise PapflowError(f"{results} holds no finished study. Name a results folder.")
    with lock_results(results / "cache/lock"):
        keep = set(read_json(results / "steps/current.json"))
        folders = [*results.glob("steps/*/*/"), *results.glob("cache/*/*/")]
        old = [folder for folder in folders if folder.name not in keep]
        size = sum(file.stat().st_size for folder in old for file in walk(folder))
        for folder in old:
            (folder / DONE).unlink(missing_ok=True)  # first, in case this is interrupted
            shutil.rmtree(folder)
        for file in [*results.glob("logs/*/*.log"), *results.glob("cache/jobs/*.json")]:
            if file.stem not in keep:
                file.unlink()
    return f"Deleted {len(old)} old steps, {size / 1e9:.2f} GB."
