"""Write CSV files in which users' text stays text."""

import csv
from collections.abc import Iterable, Sequence
from pathlib import Path

from papflow.io.files import atomic

_FORMULA = ("=", "+", "-", "@", "\t", "\r")


def as_text(column: str, value: object) -> object:
    if isinstance(value, float):
        return "" if value != value else f"{value:.6g}"
    if isinstance(value, str) and value.startswith(_FORMULA):
        return ("./" if column == "path" else "'") + value  # a path stays a path
    return value


def write_csv(path: Path, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    with (
        atomic(path) as scratch,
        scratch.open("w", newline="", encoding="utf-8", errors="backslashreplace") as file,
    ):
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(as_text("", name) for name in columns)
        writer.writerows(
            [as_text(*pair) for pair in zip(columns, row, strict=True)] for row in rows
        )
