"""Turn a sample sheet's rows into entries, finding each file as the user meant it."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from functools import cache, cached_property, lru_cache
from pathlib import Path, PurePath, PureWindowsPath

from papflow.data.case_folders import group_by_folder
from papflow.data.coordinates import coordinate, decimal_marks, number
from papflow.data.ids import clean_id, is_empty
from papflow.data.listing import (
    UNLISTED,
    Entry,
    Listing,
    companion,
    find_masks,
    part_named,
    unwanted,
)
from papflow.data.qupath import UNCLASSIFIED
from papflow.data.sheet import read_sheet
from papflow.data.unknown_columns import doubts
from papflow.io.files import walk
from papflow.io.images.formats import SCAN_SUFFIXES
from papflow.specs.errors import PapflowError

_FORMULA_ERROR = re.compile(r"#(N/?[AV]|[A-Z/0]+[!?])")


class Finder:
    """Resolves a path typed on another system: other slashes, case, drive or no extension."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self._outcome = cache(self._search)  # a field's name stands in the row of each of its cells

    @cached_property
    def _by_name(self) -> dict[str, list[tuple[tuple[str, ...], Path]]]:
        index = defaultdict(list)
        for file in walk(self.root, []):
            path = file.relative_to(self.root)
            if file.suffix.lower() in SCAN_SUFFIXES and not companion(path):
                for parts in (_folded(path), _folded(path.with_suffix(""))):
                    index[parts[-1]].append((parts, file))
        return index

    def __call__(self, text: str) -> Path:
        if isinstance(outcome := self._outcome(text), str):
            raise PapflowError(outcome)
        return outcome

    def _search(self, text: str) -> Path | str:
        """The file, or why there is none."""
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
            return f"'{text}' could be {both}; write the whole path"
        if not files:
            return f"'{text}' was not found; paths start from the sheet's folder"
        return files[0]


def _shared_end(found: tuple[str, ...], typed: tuple[str, ...]) -> int:
    """How many last parts agree. The name alone is too few, as B/1.png is not A/1.png."""
    most = min(len(found), len(typed))
    count = max(n for n in range(1, most + 1) if found[-n:] == typed[-n:])
    return count if count >= min(2, len(found)) else 0


def _folded(path: PurePath) -> tuple[str, ...]:
    return tuple(unicodedata.normalize("NFC", part).casefold() for part in path.parts)


def list_sheet(
    sheet: Path, ignore: list[str], ids_in_names: bool = False, slides: bool = False
) -> Listing:
    table = read_sheet(sheet)
    listing, unused = Listing("sample sheet", slides), list(table.others)
    if not ids_in_names:
        listing.problems += [f"{sheet.name}: {doubt}" for doubt in doubts(table, screening=False)]
    decimal = decimal_marks({*table.column("x").values(), *table.column("y").values()})
    if {"image_doi", "cell_id"} <= set(unused):
        listing.layout, unused = "CRIC", []
    listing.left_out += [(f"{sheet.name}, column '{name}'", "unknown column") for name in unused]
    find = Finder(sheet.parent)
    seen: dict[tuple[Path, object], tuple[int, Entry]] = {}
    skip = cache(lambda text: ignore and unwanted(PurePath(text.replace("\\", "/")), ignore))
    for line, row in table.rows.items():
        where = f"{sheet.name}, row {line}"
        if reason := skip(row["image"]):
            listing.ignored.append((row["image"], reason))
            continue
        try:
            entry = _entry(row, find, decimal)
        except PapflowError as error:
            listing.problems.append(f"{where}: {error}")
            continue
        first, earlier = seen.setdefault((entry.file, entry.point), (line, entry))
        if reason := skip(entry.path) or UNCLASSIFIED[1] * entry.label.endswith("*"):
            listing.ignored.append((entry.path, reason))
        elif first == line:
            listing.entries.append(entry)
        elif replace(entry, label=earlier.label) == earlier and _same(entry.label, earlier.label):
            listing.ignored.append((where, "repeats an earlier row"))
        else:
            listing.problems.append(
                f"{where}: '{entry.path}' is also in row {first}, with other values; keep one"
                + ", or, if rows label nuclei, give their pixels in the columns x and y"
                * (not entry.point)
            )
    if not listing.entries and not listing.problems:
        raise PapflowError(f"{sheet} lists no images. Add a row for each, below the header.")
    # Sorting a sheet must not change a study.
    listing.entries.sort(key=lambda entry: (entry.path, entry.point))
    group_by_folder(listing, labels_are_folders=False)
    _account_for_rest(listing, sheet.parent, {file for file, _ in seen}, ignore)
    return listing


def _same(one: str, other: str) -> bool:
    return one.casefold() == other.casefold()


@lru_cache(256)
def _shown(file: Path, root: Path) -> str:
    return (file.relative_to(root) if file.is_relative_to(root) else file).as_posix()


def read_row(row: dict[str, str], find: Callable[[str], Path], root: Path) -> Entry:
    """The file, its ids and its scale."""
    if not row["image"]:
        raise PapflowError("the image is empty; fill it in or delete the row")
    for column, text in row.items():
        if _FORMULA_ERROR.fullmatch(text):
            raise PapflowError(f"the {column} is the spreadsheet error {text}; mend the formula")
    file = find(row["image"])
    entry = Entry(file, _shown(file, root), row.get("label", ""))
    entry.patient, entry.slide, entry.site = (
        clean_id(row.get(name, "")) for name in ("patient", "slide", "site")
    )
    if not is_empty(text := row.get("mpp", "")):
        entry.mpp = number(text)
        if not 0 < entry.mpp < 100:
            raise PapflowError(f"microns per pixel is '{text}'; write a number such as 0.25")
    return entry


def _entry(row: dict[str, str], find: Finder, decimal: set[str]) -> Entry:
    entry = read_row(row, find, find.root)
    if is_empty(entry.label):
        raise PapflowError(f"the label is {entry.label or 'empty'}; fill it in or delete the row")
    if not is_empty(part := row.get("split", "")):
        if not part_named(part):
            raise PapflowError(f"the split is '{part}'; write train, validation or test")
        entry.part = part_named(part)
    if "x" in row or "y" in row:
        x, y = (coordinate(name, row.get(name, ""), decimal) for name in "xy")
        entry.point = x, y
    elif not is_empty(mask := row.get("mask", "")):
        entry.mask = find(mask)
    return entry


def _account_for_rest(listing: Listing, root: Path, listed: set[Path], ignore: list[str]) -> None:
    """Name the files beside listed images, and the other images below the sheet's folder."""
    masks = {entry.mask for entry in listing.entries if entry.mask}
    listing.ignored += [(_shown(mask, root), "mask") for mask in sorted(masks)]
    folders = {file.parent for file in listed}
    files = {file for folder in folders for file in folder.iterdir() if not file.is_dir()}
    if inside := [folder for folder in folders if folder.is_relative_to(root)]:
        # One level up finds a class that the sheet forgot, without searching a whole home folder.
        top = Path(os.path.commonpath([f if f == root else f.parent for f in inside]))
        unlisted: list[Path] = []
        kinds = SCAN_SUFFIXES | {".geojson"}
        files |= {file for file in walk(top, unlisted) if file.suffix.lower() in kinds}
        listing.left_out += [(_shown(folder, root), UNLISTED) for folder in unlisted]
    paths = {file: PurePath(_shown(file, root)) for file in sorted(files)}
    other_masks = find_masks(list(paths.values()))
    for file, path in paths.items():
        if file.suffix.lower() == ".geojson" and not unwanted(path, ignore):
            listing.left_out.append((path.as_posix(), "GeoJSON, but the sheet gives the labels"))
        elif file in listed or file in masks or listing.set_aside(path, ignore):
            continue
        elif path in other_masks:
            listing.ignored.append((path.as_posix(), "mask"))
        else:
            listing.left_out.append((path.as_posix(), "not in the sheet"))
