"""From `data.source` to a listing: the demo, a public set, a sheet or a folder."""

import contextlib
import inspect
import math
import os
import re
import shutil
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from filelock import FileLock

from papflow.data import demo, demo_cases, public
from papflow.data.case_folders import group_by_folder
from papflow.data.geojson import list_geojson
from papflow.data.ids import clean_id, fold_case
from papflow.data.inputs import distinct_scans
from papflow.data.layouts import list_folder
from papflow.data.listing import Listing, companion, unwanted
from papflow.data.sheet import SHEET_SUFFIXES, NoHeaderError, is_only_text, read_sheet
from papflow.data.sheet_listing import list_sheet
from papflow.io.files import file_digest, user_cache, user_path
from papflow.io.images.formats import SCAN_SUFFIXES
from papflow.specs.errors import PapflowError
from papflow.specs.settings import DataSettings

SAME_CELL = 16  # px
DEMOS: dict[str, Callable[[Path], None]] = {
    "demo": demo.write_demo,
    "demo-cases": demo_cases.write_cases,
}


def list_source(source: str, data: DataSettings, slides: bool = False) -> Listing:
    path = _locate(source)
    if path.is_dir():
        path = _sheet_in(path, data.ignore) or path
    if path.is_dir() and (listing := list_geojson(path, data.ignore)):
        group_by_folder(listing, labels_are_folders=False)
    elif path.is_dir():
        listing = list_folder(path, data.unit, data.ignore, slides)
    elif path.suffix.lower() in SHEET_SUFFIXES:
        listing = list_sheet(path, data.ignore, bool(data.group_pattern), slides)
    else:
        raise PapflowError(f"{path} is not a folder or a sheet. Save a sheet as CSV or XLSX.")
    if source in DEMOS:
        listing.layout = "synthetic demo"
    return listing


def diagnoses_beside(source: str, data: DataSettings) -> Listing:
    """The class folders of an archive in which labels of cells lie too."""
    if (path := _locate(source)).is_dir():
        with contextlib.suppress(PapflowError):
            listing = list_folder(path, data.unit, data.ignore, slides=True)
            if len({entry.label for entry in listing.entries}) > 1:
                return listing
    raise PapflowError(
        f"The method cases learns from a diagnosis for each slide or field, and the labels in "
        f"{path} are of cells. Give the diagnoses as the data, and list these in data.add."
    )


def has_slides(data: DataSettings) -> bool:
    """Whether any label is that of a whole slide."""
    listing = list_source(data.source, data, slides=True)
    files = [entry.file for entry in listing.entries if not entry.point]
    return any(header and header.slide for header in distinct_scans(files).values())


def add_source(listing: Listing, more: Listing) -> None:
    """Where both label one image or one cell, the later label holds."""
    if listing.entries and more.entries and listing.points != more.points:
        raise PapflowError("data.add: it must label points if data.source does, and images if not.")
    labels = [{fold_case(entry.label) for entry in one.entries} for one in (listing, more)]
    listing.added |= labels[1] - labels[0]
    listing.grades |= more.grades
    listing.joined.append(more.layout)
    later = defaultdict(list)
    for entry in more.entries:
        later[entry.file.resolve()].append(entry)
    kept, known = [], {}
    for entry in listing.entries:
        known[file := entry.file.resolve()] = entry
        if any(math.dist(entry.point or [0], e.point or [0]) <= SAME_CELL for e in later[file]):
            listing.ignored.append((entry.path, "labelled again in data.add"))
        else:
            kept.append(entry)
    for entry in more.entries:
        if old := known.get(entry.file.resolve()):  # it keeps its group
            ids = {"patient": old.patient or entry.patient, "slide": old.slide or entry.slide}
            entry = replace(old, label=entry.label, point=entry.point, plane=entry.plane)
            vars(entry).update(ids)
        else:
            entry.path = str(entry.file)
            entry.case_folder = (
                entry.case_folder and f"{entry.case_folder} (added {len(listing.joined)})"
            )
        entry.added = len(listing.joined)
        kept.append(entry)
    listing.entries = sorted(kept, key=lambda entry: (entry.path, entry.point))
    listing.problems += more.problems
    listing.ignored += more.ignored
    listing.left_out += more.left_out


def _locate(source: str) -> Path:
    if source in DEMOS:
        return _demo(source)
    if source in public.SETS:
        return public.fetch(source)
    if not (path := user_path(source)).exists():
        raise PapflowError(
            f"The data '{source}' does not exist. Give a folder, a sample sheet, or one of: "
            f"{', '.join([*DEMOS, *public.SETS])}."
        )
    return path


def _demo(name: str) -> Path:
    folder = user_cache() / f"{name}-{file_digest(Path(inspect.getfile(DEMOS[name])))[:8]}"
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_suffix(".lock")):
        if not folder.exists():
            scratch = folder.with_suffix(".partial")
            shutil.rmtree(scratch, ignore_errors=True)
            DEMOS[name](scratch)
            scratch.rename(folder)
    return folder


def _is_sheet(path: Path) -> bool:
    if (
        path.suffix.lower() not in SHEET_SUFFIXES
        or path.name.startswith((".", "~$"))
        or is_only_text(path)
    ):
        return False
    try:
        read_sheet(path)
    except NoHeaderError:
        return False
    except PapflowError as error:
        raise PapflowError(f"{error} If it is no sample sheet, add it to data.ignore.") from error
    return True


def _sheet_in(folder: Path, ignore: list[str]) -> Path | None:
    """A sheet at the top of a folder knows the patients, so it wins over the class folders."""
    files = [file for file in sorted(folder.iterdir()) if not unwanted(Path(file.name), ignore)]
    sheets = [file for file in files if file.is_file() and _is_sheet(file)]
    if len(sheets) > 1:
        names = ", ".join(sheet.name for sheet in sheets)
        raise PapflowError(f"{folder} holds several sample sheets ({names}). Give one as the data.")
    # An archive wraps its files in a folder.
    inner = [file for file in files if os.path.isdir(file) and not companion(Path(file.name))]
    if not sheets and len(inner) == 1 and not any(f.suffix.lower() in SCAN_SUFFIXES for f in files):
        return None if inner[0].is_symlink() else _sheet_in(inner[0], ignore)
    return sheets[0] if sheets else None


def apply_pattern(listing: Listing, pattern: str) -> list[str]:
    """Take ids from file names or, if the pattern has a slash, from paths. Return the misses."""
    compiled, missed = re.compile(pattern), []
    for entry in listing.entries:
        match = compiled.search(entry.path if "/" in pattern else entry.file.name)
        if not match or not any(match.groups()):
            missed.append(entry.path)
            continue
        named = match.groupdict()
        entry.patient = entry.patient or clean_id(named.get("patient") or "")
        entry.slide = entry.slide or clean_id(named.get("slide") or "")
        if not {"patient", "slide"} & set(named):
            entry.parent, entry.case_folder = "-".join(text for text in match.groups() if text), ""
            listing.parent_level = "file-name group"
    return missed
