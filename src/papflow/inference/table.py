"""`papflow predict`'s tables. Only one that is still as papflow wrote it is written over."""

import contextlib
import csv
from collections.abc import Iterable, Sequence
from pathlib import Path

from papflow.inference.predict import Prediction
from papflow.io.files import digest_of, file_digest, user_cache
from papflow.io.outputs import set_aside
from papflow.io.tables import write_csv
from papflow.specs.errors import PapflowError

_FIRST, _LAST = ["path", "predicted", "status"], ["reason"]


def require_ours(out: Path, columns: Sequence[str] = (*_FIRST, *_LAST)) -> None:
    if out.is_dir():
        raise PapflowError(f"{out} is a folder. Name a new CSV file.")
    if not out.is_file() or not out.stat().st_size:
        return
    with out.open(newline="", encoding="utf-8", errors="replace") as file:
        header = next(csv.reader([file.readline(100_000)]))
    if [name for name in header if not name.startswith("p_")] != list(columns):
        raise PapflowError(
            f"{out} exists and is not from papflow predict, or has columns of yours. Name a new "
            "CSV file."
        )


def write_predictions(
    out: Path, classes: list[str], answers: Iterable[tuple[Path, Prediction]]
) -> None:
    rows = (
        [str(file), a.predicted, a.status, *map(a.probabilities.get, classes), a.reason]
        for file, a in answers
    )
    write_ours(out, [*_FIRST, *(f"p_{name}" for name in classes), *_LAST], rows)


def write_ours(out: Path, header: list[str], rows: Iterable[Sequence[object]]) -> None:
    if out.is_file() and out.stat().st_size:
        try:
            _receipt(out).unlink()
        except OSError:
            set_aside(out)
    write_csv(out, header, rows)
    with contextlib.suppress(OSError):  # with no receipt, it is merely kept the next time
        _receipt(out).parent.mkdir(parents=True, exist_ok=True)
        _receipt(out).touch()


def drop_ours(table: Path) -> None:
    """An earlier command's, which would pass for this one's."""
    if table.is_file() and _receipt(table).exists():
        _receipt(table).unlink()
        table.unlink()


def _receipt(table: Path) -> Path:
    """An empty file, whose name says that we wrote exactly this there."""
    return user_cache() / "written" / digest_of([str(table.resolve()), file_digest(table)])
