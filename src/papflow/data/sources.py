"""From `data.source` to a listing: the demo, a public set, a sheet or a folder."""

import re
import shutil
from pathlib import Path

from filelock import FileLock

from papflow.data import demo, public
from papflow.data.layouts import list_folder
from papflow.data.listing import Listing, unwanted
from papflow.data.sheet import SHEET_SUFFIXES, NoHeaderError, read_sheet
from papflow.data.sheet_listing import list_sheet
from papflow.errors import PapflowError
from papflow.files import file_digest, user_cache, user_path
from papflow.params import Params


def list_source(source: str, data: Params) -> Listing:
    path = _locate(source)
    if path.is_dir():
        if (path / "classifications.csv").exists() and not _is_sheet(path / "classifications.csv"):
            raise PapflowError(
                f"{path} labels points in fields, as CRIC does, and papflow needs one label an "
                "image. Cut out the cells, and give them as class folders or in a sample sheet."
            )
        path = _sheet_in(path, data["ignore"]) or path
    if path.is_dir():
        listing = list_folder(path, data["unit"], data["ignore"])
    elif path.suffix.lower() in SHEET_SUFFIXES:
        listing = list_sheet(path, data["ignore"])
    else:
        raise PapflowError(f"{path} is not a folder or a sheet. Save a sheet as CSV or XLSX.")
    if source == "demo":
        listing.layout = "synthetic demo"
    return listing


def _locate(source: str) -> Path:
    if source == "demo":
        return _demo()
    if source in public.SETS:
        return public.fetch(source)
    if not (path := user_path(source)).exists():
        raise PapflowError(
            f"The data '{source}' does not exist. Give a folder, a sample sheet, or one of: "
            f"demo, {', '.join(public.SETS)}."
        )
    return path


def _demo() -> Path:
    folder = user_cache() / f"demo-{file_digest(Path(demo.__file__))[:8]}"
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_suffix(".lock")):
        if not folder.exists():
            scratch = folder.with_suffix(".partial")
            shutil.rmtree(scratch, ignore_errors=True)
            demo.write_demo(scratch)
            scratch.rename(folder)
    return folder


def _is_sheet(path: Path) -> bool:
    if path.suffix.lower() not in SHEET_SUFFIXES - {".txt"} or path.name.startswith((".", "~$")):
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
        entry.patient = entry.patient or named.get("patient") or ""
        entry.slide = entry.slide or named.get("slide") or ""
        if not {"patient", "slide"} & set(named):
            entry.parent = "-".join(text for text in match.groups() if text)
            listing.parent_level = "file-name group"
    return missed
