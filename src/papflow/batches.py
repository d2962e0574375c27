"""Batches that are written to one folder add up. A record of their inputs is kept in it."""

import contextlib
import csv
import os
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from papflow.errors import PapflowError
from papflow.files import read_json, write_json
from papflow.outputs import LEDGER

RECORD = ".papflow-inputs.json"


@dataclass
class Input:
    real: str  # its path, with no links
    likeness: str  # stays the same when the file is moved; empty if there is no such file
    stem: str  # of its outputs' names
    case: list[str] = field(default_factory=list)
    failed: bool = False
    result: dict[str, Any] = field(default_factory=dict)  # empty until it is done

    @classmethod
    def of(cls, file: Path, below: Path, case: list[str] | None = None) -> "Input":
        likeness = ""
        with contextlib.suppress(OSError):
            likeness = f"{file.name} {file.stat().st_size} {file.stat().st_mtime_ns}"
        stem = (below.with_suffix("") if below.name else Path("_")).as_posix()
        return cls(os.path.realpath(file), likeness, stem, case or [])


def add_batch(out: Path, model: str, batch: list[Input]) -> list[Input]:
    """All that the folder is to hold. Those of the batch that it includes must be worked on.

    A file that is given again replaces its earlier self, even if it was moved. But one that is
    named and gone, as when a list grows and its first slides are archived, keeps its result.
    """
    earlier_model, earlier = _read(out)
    by_path = {one.real: one for one in batch}
    by_likeness = {one.likeness: one for one in batch if one.likeness}
    cases = {tuple(one.case[:2]) for one in batch}
    held: dict[str, Input] = {}
    changed = 0
    for old in earlier:
        gone = not os.path.exists(old.real)
        new = by_path.get(old.real) or (by_likeness.get(old.likeness) if gone else None)
        if new and (new.likeness or old.failed):
            changed += bool(old.likeness and new.likeness != old.likeness and not old.failed)
            new.stem = old.stem or new.stem
            held[new.real] = new
        elif not (old.failed and gone and tuple(old.case[:2]) in cases):  # a slip, since mended
            old.case = new.case if new else old.case
            held[old.real] = old
    if earlier_model != model and (kept := [one for one in held.values() if one.result]):
        raise PapflowError(
            f"{out} holds results from another model or another papflow, such as those of "
            f"{kept[0].real}, and the two cannot be mixed. Choose a new folder, or give all of its "
            "files again."
        )
    if changed:
        print(f"Files that have changed since an earlier batch, and get new results: {changed:,}.")
    every = [*held.values(), *(one for real, one in by_path.items() if real not in held)]
    _make_distinct(every)
    return every


def write_record(folder: Path, model: str, inputs: list[Input]) -> None:
    write_json(folder / RECORD, {"model": model, "inputs": [asdict(one) for one in inputs]})


def _read(out: Path) -> tuple[str, list[Input]]:
    if (out / RECORD).exists():
        record = read_json(out / RECORD)
        return record["model"], [Input(**one) for one in record["inputs"]]
    if not ((out / LEDGER).exists() and (out / "cells.csv").exists()):
        return "", []
    # With no record, earlier results cannot be added to. But they are not to be deleted.
    with (out / "cells.csv").open(newline="", encoding="utf-8", errors="replace") as file:
        paths = dict.fromkeys(row[0] for row in csv.reader(file) if row)
    return "", [Input(os.path.realpath(p), "", "", result={"path": p}) for p in [*paths][1:]]


def _make_distinct(inputs: list[Input]) -> None:
    """Where a.jpg and a.png would share a name, the later gets a number."""
    taken: set[str] = set()
    numbers: dict[str, int] = {}
    for one in inputs:
        stem = one.stem
        while one.stem.casefold() in taken:
            numbers[stem] = numbers.get(stem, 1) + 1
            one.stem = f"{stem}~{numbers[stem]}"
        taken.add(one.stem.casefold())
