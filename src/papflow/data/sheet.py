"""Read a sample sheet's rows as text, however it was saved."""

import contextlib
import csv
import io
import re
from pathlib import Path
from typing import Any

from papflow.errors import PapflowError

SHEET_SUFFIXES = {".csv", ".tsv", ".txt", ".xlsx"}
# Other names for each column. Case, spaces and punctuation don't count.
COLUMNS = {
    "image": "path file filename filepath imagename imagefile imagepath imagefilename",
    "label": "class diagnosis category bethesdasystem",
    "patient": "patientid patientno patientnumber patientcode case caseid subject subjectid",
    "slide": "slideid slideno slidenumber",
    "site": "siteid lab laboratory centre center hospital",
    "mask": "maskpath maskfile",
    "mpp": "micronsperpixel micronperpixel umperpixel μmperpixel umpx μmpx",
    "x": "nucleusx xpx centroidxpx",
    "y": "nucleusy ypx centroidypx",
    "split": "set subset partition test",
}
_HEADER_WITHIN = 50  # rows
_END = "end of file"  # an open quote would silently swallow it, with all rows before it

Rows = list[list[str]]
Needed = tuple[str, ...]


class NoHeaderError(PapflowError):
    """The file is a table, but not a sample sheet."""


def read_sheet(
    path: Path, needed: Needed = ("image", "label")
) -> tuple[dict[int, dict[str, str]], list[str]]:
    """Each filled row by its number, as {column: text}, and the headings that were not used."""
    tables = _workbook(path) if path.suffix.lower() == ".xlsx" else _delimited(path, needed)
    found = [
        (name, rows, at)
        for name, rows in tables.items()
        if (at := _header(rows, needed)) is not None
    ]
    if not found:
        raise NoHeaderError(
            f"{path} has no row that names the columns {' and '.join(needed)}. Add one; "
            "others, such as patient, slide and mpp, are optional."
        )
    if len(found) > 1:
        names = " and ".join(name for name, _, _ in found)
        raise PapflowError(f"{path} can be read as {names}. Save just one table in the file.")
    _, rows, at = found[0]
    header = rows[at]
    columns = _columns(path, header)
    records = {}
    for number, row in enumerate(rows[at + 1 :], start=at + 2):
        if not any(row) or row == header:
            continue
        if path.suffix.lower() != ".xlsx" and any(row[len(header) :]):
            raise PapflowError(
                f"{path}, row {number} has more cells than the header. "
                "Put quotes around text that holds the separator."
            )
        row = [re.sub(r"^'(?=[-=+@])", "", cell) for cell in row]  # as our own sheets guard text
        records[number] = {name: row[i] if i < len(row) else "" for name, i in columns.items()}
        if "split" in columns and _plain(header[columns["split"]]) == "test":
            records[number]["split"] = _test_flag(records[number]["split"])
    return records, [text for i, text in enumerate(header) if text and i not in columns.values()]


def _test_flag(text: str) -> str:
    if text.lower() in ("yes", "y", "true", "1", "x"):
        return "test"
    return "" if text.lower() in ("no", "n", "false", "0") else text


def _plain(heading: str) -> str:
    return re.sub(r"[\W_]", "", heading.casefold())


def _matches(header: list[str], name: str) -> list[int]:
    plain = [_plain(text) for text in header]
    exact = [i for i, text in enumerate(plain) if text == name]
    return exact or [i for i, text in enumerate(plain) if text in COLUMNS[name].split()]


def _header(rows: Rows, needed: Needed) -> int | None:
    for at, row in enumerate(rows[:_HEADER_WITHIN]):
        if all(_matches(row, name) for name in needed):
            return at
    return None


def _columns(path: Path, header: list[str]) -> dict[str, int]:
    columns = {}
    for name in COLUMNS:
        matches = _matches(header, name)
        if len(matches) > 1:
            both = " and ".join(f"'{header[i]}'" for i in matches)
            raise PapflowError(f"{path}: {both} could each be the {name} column. Rename one.")
        if matches:
            columns[name] = matches[0]
    return columns


def _delimited(path: Path, needed: Needed) -> dict[str, Rows]:
    try:
        text = path.read_bytes().decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise PapflowError(f"{path} is not UTF-8 text. Save it as 'CSV UTF-8' or XLSX.") from error
    tables = {}
    for separator in ",;\t|":
        lines = io.StringIO(f"{text}\n{_END}", None)
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        rows: Rows = []
        with contextlib.suppress(csv.Error):  # a cell that runs on and on
            rows.extend([cell.strip() for cell in row] for row in reader)
        if rows[-1:] != [[_END]] and _header(rows, needed) is not None:
            raise PapflowError(f"{path}: a quote near row {len(rows)} is never closed. Close it.")
        tables[f"cells parted by {separator!r}"] = rows[:-1]
    return tables


def _workbook(path: Path) -> dict[str, Rows]:
    import openpyxl  # slow to import, and most studies have no workbook

    try:
        book = openpyxl.load_workbook(path, data_only=True)
    except Exception as error:  # zip, XML and key errors alike
        raise PapflowError(f"{path} is not a readable workbook. Save it again as XLSX.") from error
    tables = {}
    for sheet in book.worksheets:
        rows = [[_text(cell) for cell in row] for row in sheet.iter_rows()]
        for merged in sheet.merged_cells.ranges:  # a patient's id is often merged down its rows
            for row in rows[merged.min_row : merged.max_row]:
                row[merged.min_col - 1] = rows[merged.min_row - 1][merged.min_col - 1]
        tables[f"the sheet '{sheet.title}'"] = rows
    return tables


def _text(cell: Any) -> str:
    """What the cell shows: 7 formatted as 000 is the id 007."""
    if cell.value is None:
        return ""
    padded = re.fullmatch("0+", cell.number_format)
    return str(cell.value).strip().zfill(len(padded[0]) if padded and cell.data_type == "n" else 0)
