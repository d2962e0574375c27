"""Read a sample sheet's rows as text, however it was saved."""

import contextlib
import csv
import io
import itertools
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from papflow.data.headings import COLUMNS, matches, plain
from papflow.specs.errors import PapflowError

SHEET_SUFFIXES = {".csv", ".tsv", ".txt", ".xlsx"}
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # Excel's; almost anything passes for the last
_UNNAMED = "unnamed column "
_HEADER_WITHIN = 50  # rows
_END = "end of file"  # an open quote would silently swallow it, with all rows before it

Rows = list[list[str]]
Needed = tuple[str, ...]


class NoHeaderError(PapflowError):
    """The file is a table, but not a sample sheet."""


@dataclass
class Sheet:
    """Rows go by their number in the file."""

    rows: dict[int, dict[str, str]]  # the text in each column that is known
    headings: dict[str, str]  # what the file calls those columns
    others: dict[str, dict[int, str]]  # the other columns, by their headings

    def column(self, name: str) -> dict[int, str]:
        return {number: row.get(name, "") for number, row in self.rows.items()}


def read_sheet(path: Path, needed: Needed = ("image", "label")) -> Sheet:
    tables = _workbook(path) if path.suffix.lower() == ".xlsx" else _delimited(path, needed)
    found = [
        (name, rows, at)
        for name, rows in tables.items()
        if (at := _header(rows, needed)) is not None
    ]
    if path.suffix.lower() != ".xlsx" and all(len(rows[at]) == 1 for _, rows, at in found):
        found = found[:1]  # one column, so any separator will do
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
    others = {
        text or f"{_UNNAMED}{i + 1}": i
        for i, text in enumerate(header)
        if i not in columns.values()
    }
    sheet = Sheet({}, {name: header[i] for name, i in columns.items()}, {t: {} for t in others})
    yes_or_no = plain(sheet.headings.get("split", "")) == "test"
    for number, row in enumerate(rows[at + 1 :], start=at + 2):
        if not any(row) or row == header:
            continue
        if path.suffix.lower() != ".xlsx" and any(row[len(header) :]):
            raise PapflowError(
                f"{path}, row {number} has more cells than the header. "
                "Put quotes around text that holds the separator."
            )
        # Our own sheets guard text that a spreadsheet would run.
        row = [cell[1:] if cell.startswith(("'-", "'=", "'+", "'@")) else cell for cell in row]
        row += [""] * (len(header) - len(row))
        sheet.rows[number] = {name: row[i] for name, i in columns.items()}
        for heading, i in others.items():
            sheet.others[heading][number] = row[i]
        if yes_or_no:
            sheet.rows[number]["split"] = _test_flag(row[columns["split"]])
    sheet.others = {h: own for h, own in sheet.others.items() if h in header or _is_data(own)}
    return sheet


def _is_data(column: dict[int, str]) -> bool:
    """Of a column with no heading. R and pandas write row numbers so, and Excel nothing at all."""
    texts = list(column.values())
    return any(texts) and not (all(map(str.isdecimal, texts)) and len(set(texts)) == len(texts))


def is_only_text(path: Path) -> bool:
    """Excel's "Unicode Text" is a .txt too, but it has tabs between headings that we know."""
    if path.suffix.lower() != ".txt":
        return False
    with contextlib.suppress(PapflowError):
        rows = [line.split("\t") for line in _decode(path).splitlines()[:_HEADER_WITHIN]]
        return all(_header(rows, ("image", one)) is None for one in ("label", "patient", "slide"))
    return True


def _test_flag(text: str) -> str:
    if text.lower() in ("yes", "y", "true", "1", "x"):
        return "test"
    return "" if text.lower() in ("no", "n", "false", "0") else text


def _header(rows: Rows, needed: Needed) -> int | None:
    for at, row in enumerate(rows[:_HEADER_WITHIN]):
        if all(matches([*map(plain, row)], name) for name in needed):
            return at
    return None


def _columns(path: Path, header: list[str]) -> dict[str, int]:
    columns, plainly = {}, [*map(plain, header)]
    for name in COLUMNS:
        found = matches(plainly, name)
        # Two ids of a patient, such as 'Patient ID' and 'MRN', are checked against each other.
        if len({header[i] for i in found}) < len(found) if name == "patient" else found[1:]:
            both = " and ".join(f"'{header[i]}'" for i in found)
            raise PapflowError(f"{path}: {both} could each be the {name} column. Rename one.")
        if found:
            columns[name] = found[0]
    return columns


def _decode(path: Path) -> str:
    from charset_normalizer import from_bytes

    readings = from_bytes(
        path.read_bytes(),
        cp_isolation=_ENCODINGS,
        threshold=100,  # file names and ids need not look like any language
        preemptive_behaviour=False,
    )
    text = min(readings, key=lambda one: _ENCODINGS.index(one.encoding), default=None)
    if text is None or "\0" in str(text):
        raise PapflowError(f"{path} is not text as Excel saves it. Save it as 'CSV UTF-8' or XLSX.")
    return str(text)


def _delimited(path: Path, needed: Needed) -> dict[str, Rows]:
    text = _decode(path)
    tables = {}
    for separator in ",;\t|":
        lines = io.StringIO(f"{text}\n{_END}", None)
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        cells = ([cell.strip() for cell in row] for row in reader)
        rows: Rows = []
        with contextlib.suppress(csv.Error):  # a cell that runs on and on
            rows.extend(itertools.islice(cells, _HEADER_WITHIN))
            rows.extend(cells if _header(rows, needed) is not None else [])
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
