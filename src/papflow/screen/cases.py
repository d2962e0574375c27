"""From what `papflow screen` was given to cases, each with its fields or its slide."""

from dataclasses import dataclass, field
from pathlib import Path

from papflow.data.classes import fold_case
from papflow.data.sheet import SHEET_SUFFIXES, read_sheet
from papflow.data.sheet_listing import Finder, read_row
from papflow.errors import PapflowError
from papflow.imaging.scan import is_slide
from papflow.inference.inputs import find_images


@dataclass
class Source:
    file: Path
    below: Path  # its path below the input, which names its GeoJSON
    slide: bool
    usual_mpp: float | None
    mpp: float | None = None  # from a sheet


@dataclass
class Case:
    name: str
    kind: str  # slide, folder, field, patient, or slide id for a sheet's fields with no patient
    sources: list[Source] = field(default_factory=list)


def find_cases(inputs: list[Path], mpp: float | None) -> tuple[list[Case], int]:
    """The cases, and how many masks and other files were passed over."""
    cases: dict[tuple[str, str], Case] = {}
    owners: dict[Path, Case] = {}

    def place(source: Source, kind: str, name: str, key: str) -> Case:
        if (real := source.file.resolve()) not in owners:
            owners[real] = cases.setdefault((kind, key), Case(name, kind))
            owners[real].sources.append(source)
        return owners[real]

    sheets = [p for p in inputs if p.suffix.lower() in SHEET_SUFFIXES and p.is_file()]
    for sheet in sheets:
        find = Finder(sheet.parent)
        for number, row in read_sheet(sheet, needed=("image",))[0].items():
            try:
                entry = read_row(row, find)
            except PapflowError as error:
                raise PapflowError(f"{sheet}, row {number}: {error}.") from error
            slide = is_slide(entry.file)
            source = Source(entry.file, Path(entry.file.name), slide, mpp, entry.mpp)
            if name := entry.patient or entry.slide:
                kind = "patient" if entry.patient else "slide id"
                if place(source, kind, name, fold_case(name)) is not cases.get(
                    (kind, fold_case(name))
                ):
                    raise PapflowError(
                        f"{sheet}, row {number}: {entry.path} is in two cases. Keep one."
                    )
            else:
                place(source, "slide" if slide else "field", entry.path, str(entry.file))

    others = [path for path in inputs if path not in sheets]
    files, skipped = find_images(others) if others else ({}, 0)
    tiles = {file.with_suffix("") for file in files if file.suffix.lower() == ".mrxs"}
    several = sum(path.is_dir() for path in others) > 1  # as with lab/*, where each is a case
    for file, below in files.items():
        if file.parent in tiles:
            continue
        source = Source(file, below, is_slide(file), mpp)
        if not source.slide and (below.parent.name or (several and file not in others)):
            folder = file.parent if several else below.parent
            place(source, "folder", str(folder), str(file.parent.resolve()))
        else:
            name = str(below if len(others) == 1 else file)
            place(source, "slide" if source.slide else "field", name, str(file))
    if not cases:
        raise PapflowError(f"{sheets[0]} lists no images. Add a row for each, below the header.")
    return list(cases.values()), skipped
