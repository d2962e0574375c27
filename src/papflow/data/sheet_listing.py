"""Turn a sample sheet's rows into entries, finding each file as the user meant it."""

import math
import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from pathlib import Path, PurePath, PureWindowsPath

from papflow.data.listing import Entry, Listing, companion, find_masks, part_named, unwanted
from papflow.data.sheet import read_sheet
from papflow.errors import PapflowError
from papflow.files import walk
from papflow.imaging.read import SUFFIXES
from papflow.imaging.scan import SCAN_SUFFIXES

_NO_ID = {"n/a", "unknown", "missing", "?", "-"}  # but NA may be someone's initials


class Finder:
    """Resolves a path typed on another system: other slashes, case, drive or no extension."""

    def __init__(self, root: Path) -> None:
        self.root = root

    @cached_property
    def _by_name(self) -> dict[str, list[tuple[tuple[str, ...], Path]]]:
        index = defaultdict(list)
        for file in walk(self.root):
            path = file.relative_to(self.root)
            if file.suffix.lower() in SCAN_SUFFIXES and not companion(path):
                for parts in (_folded(path), _folded(path.with_suffix(""))):
                    index[parts[-1]].append((parts, file))
        return index

    def __call__(self, text: str) -> Path:
        typed = PureWindowsPath(text)
        for candidate in (text, typed.as_posix()):
            if os.path.isfile(file := self.root / os.path.expanduser(candidate)):
                return Path(os.path.abspath(file))
        wanted = _folded(typed)
        named = self._by_name.get(wanted[-1], []) if wanted else []
        if typed.anchor:  # from another computer: the file that shares the longest end of it
            shared = {file: count for parts, file in named if (count := _shared_end(parts, wanted))}
            files = [file for file, count in shared.items() if count == max(shared.values())]
        else:
            files = [file for parts, file in named if parts == wanted]
            files = files or [file for parts, file in named if parts[-len(wanted) :] == wanted]
        if len(files) > 1:
            both = " or ".join(str(file.relative_to(self.root)) for file in files[:3])
            raise PapflowError(f"'{text}' could be {both}; write the whole path")
        if not files:
            raise PapflowError(f"'{text}' was not found; paths start from the sheet's folder")
        return files[0]


def _shared_end(found: tuple[str, ...], typed: tuple[str, ...]) -> int:
    """How many last parts agree. The name alone is too few, as B/1.png is not A/1.png."""
    most = min(len(found), len(typed))
    count = max(n for n in range(1, most + 1) if found[-n:] == typed[-n:])
    return count if count >= min(2, len(found)) else 0


def _folded(path: PurePath) -> tuple[str, ...]:
    return tuple(unicodedata.normalize("NFC", part).casefold() for part in path.parts)


def list_sheet(sheet: Path, ignore: list[str]) -> Listing:
    rows, unused = read_sheet(sheet)
    listing = Listing("sample sheet")
    if {"image_doi", "cell_id"} <= set(unused):
        listing.layout, unused = "CRIC", []
    listing.left_out += [(f"{sheet.name}, column '{name}'", "unknown column") for name in unused]
    find = Finder(sheet.parent)
    seen: dict[tuple[Path, object], tuple[int, Entry]] = {}
    for number, row in rows.items():
        where = f"{sheet.name}, row {number}"
        if reason := unwanted(PurePath(PureWindowsPath(row["image"]).as_posix()), ignore):
            listing.ignored.append((row["image"], reason))
            continue
        try:
            entry = _entry(row, find)
        except PapflowError as error:
            listing.problems.append(f"{where}: {error}")
            continue
        first, earlier = seen.setdefault((entry.file, entry.point), (number, entry))
        if reason := unwanted(PurePath(entry.path), ignore):
            listing.ignored.append((entry.path, reason))
        elif first == number:
            listing.entries.append(entry)
        elif replace(entry, label=earlier.label) == earlier and _same(entry.label, earlier.label):
            listing.ignored.append((where, "repeats an earlier row"))
        else:
            listing.problems.append(
                f"{where}: '{entry.path}' is also in row {first}, with other values; keep one"
            )
    if not listing.entries and not listing.problems:
        raise PapflowError(f"{sheet} lists no images. Add a row for each, below the header.")
    # Sorting a sheet must not change a study.
    listing.entries.sort(key=lambda entry: (entry.path, entry.point))
    _account_for_rest(listing, sheet.parent, {file for file, _ in seen}, ignore)
    return listing


def _same(one: str, other: str) -> bool:
    return one.casefold() == other.casefold()


def _shown(file: Path, root: Path) -> str:
    return (file.relative_to(root) if file.is_relative_to(root) else file).as_posix()


def read_row(row: dict[str, str], find: Callable[[str], Path], root: Path) -> Entry:
    """The file, its ids and its scale."""
    if not row["image"]:
        raise PapflowError("the image is empty; fill it in or delete the row")
    for column, text in row.items():
        if re.fullmatch(r"#(N/?[AV]|[A-Z/0]+[!?])", text):
            raise PapflowError(f"the {column} is the spreadsheet error {text}; mend the formula")
    file = find(row["image"])
    entry = Entry(file, _shown(file, root), row.get("label", ""))
    entry.patient, entry.slide, entry.site = (
        "" if (text := row.get(name, "")).casefold() in _NO_ID else text
        for name in ("patient", "slide", "site")
    )
    if text := row.get("mpp", ""):
        entry.mpp = _number(text)
        if not 0 < entry.mpp < 100:
            raise PapflowError(f"microns per pixel is '{text}'; write a number such as 0.25")
    return entry


def _entry(row: dict[str, str], find: Finder) -> Entry:
    entry = read_row(row, find, find.root)
    if not entry.label:
        raise PapflowError("the label is empty; fill it in or delete the row")
    if part := row.get("split"):
        if not part_named(part):
            raise PapflowError(f"the split is '{part}'; write train, validation or test")
        entry.part = part_named(part)
    if "x" in row or "y" in row:
        entry.point = _coordinate(row, "x"), _coordinate(row, "y")
    elif mask := row.get("mask"):
        entry.mask = find(mask)
    return entry


def _coordinate(row: dict[str, str], column: str) -> float:
    text = row.get(column, "")
    if re.fullmatch(r"[1-9]\d{0,2},\d{3}", text):
        raise PapflowError(f"{column} is '{text}', where the comma may mark thousands; remove it")
    if not math.isfinite(value := _number(text)):
        raise PapflowError(
            f"{column} is '{text}'; write the nucleus's place in pixels, such as 512"
        )
    return value


def _number(text: str) -> float:
    try:
        return float(text.replace(",", "."))
    except ValueError:
        return math.nan


def _account_for_rest(listing: Listing, root: Path, listed: set[Path], ignore: list[str]) -> None:
    """Name the files beside listed images, and the other images below the sheet's folder."""
    masks = {entry.mask for entry in listing.entries if entry.mask}
    listing.ignored += [(_shown(mask, root), "mask") for mask in sorted(masks)]
    folders = {file.parent for file in listed}
    files = {file for folder in folders for file in folder.iterdir() if not file.is_dir()}
    if inside := [folder for folder in folders if folder.is_relative_to(root)]:
        # One level up finds a class that the sheet forgot, without searching a whole home folder.
        top = Path(os.path.commonpath([f if f == root else f.parent for f in inside]))
        files |= {file for file in walk(top) if file.suffix.lower() in SUFFIXES}
    paths = {file: PurePath(_shown(file, root)) for file in sorted(files)}
    other_masks = find_masks(list(paths.values()))
    for file, path in paths.items():
        if file in listed or file in masks or listing.set_aside(path, ignore):
            continue
        if path in other_masks:
            listing.ignored.append((path.as_posix(), "mask"))
        else:
            listing.left_out.append((path.as_posix(), "not in the sheet"))
