"""Batches that are written to one folder add up. A record of their inputs is kept in it."""

import contextlib
import csv
import hashlib
import os
import shutil
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from papflow.io.files import file_digest, read_json, write_json
from papflow.io.outputs import LEDGER
from papflow.specs.errors import PapflowError, first_few

RECORD = ".papflow-inputs.json"


@dataclass
class Input:
    real: str  # its path, with no links
    likeness: str  # stays the same when the file is moved or copied; empty if it cannot be read
    stem: str  # of its outputs' names
    case: list[str] = field(default_factory=list)
    patient: dict[str, str] = field(default_factory=dict)  # what else a sheet tells of her
    failed: bool = False
    result: dict[str, Any] = field(default_factory=dict)  # empty until it is done

    def __post_init__(self) -> None:
        self.earlier_result: dict[str, Any] = {}  # of the same file and model

    @classmethod
    def of(cls, file: Path, below: Path) -> Input:
        stem = (below.with_suffix("") if below.name else Path("_")).as_posix()
        return cls(os.path.realpath(file), _likeness(file), stem)

    def finish(self, result: dict[str, Any], failed: bool) -> None:
        if failed and self.earlier_result:
            print(f"{self.real} keeps its result from an earlier batch.")
            result, failed = self.earlier_result, False
        self.result, self.failed = result, failed


def _likeness(file: Path) -> str:
    """From a few pieces, as a slide is too large to read twice."""
    with contextlib.suppress(OSError):
        if file.is_file():
            size, digest = file.stat().st_size, hashlib.sha256()
            with file.open("rb") as opened:
                for start in range(0, size, max(2**16, size // 8)):
                    digest.update(os.pread(opened.fileno(), 2**16, start))
            return f"{file.name} {size} {digest.hexdigest()[:24]}"
    return ""


def add_batch(out: Path, model: str, batch: list[Input]) -> list[Input]:
    """All that the folder is to hold. Those of the batch that it includes must be worked on.

    A file that is given again replaces its earlier self, even if it was moved. But one that is
    named and gone, as when a list grows and its first slides are archived, keeps its result.
    """
    earlier_model, earlier = read_record(out)
    by_path = {one.real: one for one in batch}
    by_likeness = {one.likeness: one for one in batch if one.likeness}
    cases = {tuple(one.case[:2]) for one in batch}
    held: dict[str, Input] = {}
    replaced = []
    for old in earlier:
        gone = not os.path.exists(old.real)
        new = by_path.get(old.real) or (by_likeness.get(old.likeness) if gone else None)
        if new and (new.likeness or old.failed):
            if not old.failed and old.likeness and new.likeness != old.likeness:
                replaced.append(old)
            elif not old.failed and earlier_model == model:
                new.earlier_result = old.result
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
    if replaced:
        _keep_aside(out, replaced)
    every = [*held.values(), *(one for real, one in by_path.items() if real not in held)]
    _make_distinct(every)
    return every


def _keep_aside(out: Path, replaced: list[Input]) -> None:
    """A camera's counter starts again, so another picture under an old name may be another case."""
    folder, stems = (
        out / f"replaced-{file_digest(out / RECORD)[:8]}",
        {one.stem for one in replaced},
    )
    for name in map(Path, read_json(out / LEDGER)):
        its_own = Path(*name.with_suffix("").parts[1:]).as_posix() in stems
        if (its_own or not name.parent.name) and name.name != RECORD and (out / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(out / name, folder / name)
    title = f"These files now hold other pictures. Their earlier results are kept in {folder}:"
    print(title, *first_few([one.real for one in replaced], 5), sep="\n  ")


def write_record(folder: Path, model: str, inputs: list[Input]) -> None:
    write_json(folder / RECORD, {"model": model, "inputs": [asdict(one) for one in inputs]})


def read_record(out: Path) -> tuple[str, list[Input]]:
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
