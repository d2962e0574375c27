"""From what `papflow screen` was given to cases, each with its fields or its slide."""

import contextlib
import mimetypes
from dataclasses import dataclass, field
from pathlib import Path

from papflow.data.classes import fold_case
from papflow.data.sheet import SHEET_SUFFIXES, NoHeaderError, read_sheet
from papflow.data.sheet_listing import Finder, read_row
from papflow.errors import PapflowError
from papflow.imaging.scan import SCAN_SUFFIXES, is_slide
from papflow.inference.inputs import find_images

# In a folder these are taken for scans, and so reported as unreadable. Other files are skipped.
_FOREIGN = {".heic", ".heif", ".webp", ".avif", ".jxl", ".vsi", ".isyntax", ".kfb", ".nd2", ".lif"}


@dataclass
class Source:
    file: Path
    below: Path  # its path below the input, which names its GeoJSON
    slide: bool
    usual_mpp: float | None
    mpp: float | None = None  # from a sheet
    problem: str = ""


@dataclass
class Case:
    name: str
    kind: str  # slide, folder, field, patient, or slide id for a sheet's fields with no patient
    sources: list[Source] = field(default_factory=list)


class _Cases:
    def __init__(self, mpp: float | None) -> None:
        self.mpp = mpp
        self.found: dict[tuple[str, str], Case] = {}
        self.owners: dict[Path, tuple[str, str]] = {}

    def place(self, source: Source, kind: str, name: str, key: str) -> bool:
        """A file stays in the first case that it is given. Says whether that is this one."""
        if (real := source.file.resolve()) not in self.owners:
            self.owners[real] = kind, key
            self.found.setdefault((kind, key), Case(name, kind)).sources.append(source)
        return self.owners[real] == (kind, key)

    def add_sheet(self, sheet: Path, only_ids: bool) -> None:
        finder, missing = Finder(sheet.parent), {}

        def find(text: str) -> Path:
            try:
                return finder(text)
            except PapflowError as error:  # this case cannot be assessed, but the others can
                missing[sheet.parent / text] = str(error)
                return sheet.parent / text

        for number, row in read_sheet(sheet, needed=("image",))[0].items():
            try:
                entry = read_row(row, find, sheet.parent)
            except PapflowError as error:
                raise PapflowError(f"{sheet}, row {number}: {error}.") from error
            file, name = entry.file, entry.patient or entry.slide
            source = Source(file, Path(file.name), is_slide(file), self.mpp, entry.mpp)
            source.problem = missing.get(file, "")
            if name:
                kind = "patient" if entry.patient else "slide id"
                if not self.place(source, kind, name, fold_case(name)):
                    raise PapflowError(
                        f"{sheet}, row {number}: {entry.path} is in two cases. Keep one."
                    )
            elif entry.mpp or not only_ids:
                self.place(source, "slide" if source.slide else "field", entry.path, str(file))

    def add_files(self, inputs: list[Path]) -> int:
        files, skipped = find_images(inputs)
        tiles = {file.with_suffix("") for file in files if file.suffix.lower() == ".mrxs"}
        several = sum(path.is_dir() for path in inputs) > 1  # as with lab/*, where each is a case
        for file, below in files.items():
            if file.parent in tiles or not (file in inputs or _is_picture(file)):
                skipped += 1
                continue
            source = Source(file, below, is_slide(file), self.mpp)
            if not source.slide and (below.parent.name or (several and file not in inputs)):
                folder = file.parent if several else below.parent
                self.place(source, "folder", str(folder), str(file.parent.resolve()))
            else:
                name = str(below if len(inputs) == 1 else file)
                self.place(source, "slide" if source.slide else "field", name, str(file))
        return skipped


def _is_picture(file: Path) -> bool:
    kind = mimetypes.guess_type(file.name)[0] or ""
    return file.suffix.lower() in SCAN_SUFFIXES | _FOREIGN or kind.startswith("image/")


def _is_sheet(path: Path) -> bool:
    return path.suffix.lower() in SHEET_SUFFIXES and path.is_file()


def find_cases(inputs: list[Path], mpp: float | None) -> tuple[list[Case], int]:
    """The cases, and how many masks and other files were passed over."""
    cases, others = _Cases(mpp), [path for path in inputs if not _is_sheet(path)]
    for sheet in filter(_is_sheet, inputs):
        cases.add_sheet(sheet, only_ids=False)
    # As in a study, a sheet at the top of a folder knows the patients.
    for sheet in (file for path in others for file in sorted(path.glob("[!.~]*"))):
        if _is_sheet(sheet) and sheet.suffix.lower() != ".txt":
            with contextlib.suppress(NoHeaderError):
                cases.add_sheet(sheet, only_ids=True)
    skipped = cases.add_files(others) if others else 0
    if not cases.found:
        raise PapflowError(f"There are no images in {', '.join(map(str, inputs))}. Check the path.")
    return list(cases.found.values()), skipped
