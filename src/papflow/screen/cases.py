"""From what `papflow screen` was given to its files, each in a case."""

import contextlib
import os
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from papflow.data.ids import id_key, settle_ids
from papflow.data.inputs import Header, distinct_scans, find_images
from papflow.data.listing import Entry
from papflow.data.sheet import SHEET_SUFFIXES, NoHeaderError, Sheet, is_only_text, read_sheet
from papflow.data.sheet_listing import Finder, read_row
from papflow.data.unknown_columns import doubts, personal_details
from papflow.io.images.formats import PHOTO_SUFFIXES, SUFFIXES
from papflow.specs.errors import PapflowError, first_few


class Case(NamedTuple):
    kind: str  # slide, folder, field, patient, or slide id for a sheet's fields with no patient
    key: str  # with the kind, it tells cases apart, also those of different batches
    name: str


@dataclass
class CaseFile:
    file: Path
    below: Path  # its path below the input, which names its GeoJSON
    slide: bool
    case: Case
    mpp: float | None = None  # from a sheet
    problem: str = ""
    pixels: int = 0
    patient: dict[str, str] = field(default_factory=dict)  # her site, birth date and the like

    @classmethod
    def alone(cls, file: Path, slide: bool, mpp: float | None, pixels: int) -> CaseFile:
        return cls(file, Path(file.name), slide, _alone(file, slide, file.name), mpp, "", pixels)


def _guessed(file: Path, header: Header | None) -> Header:
    """What cannot be read, and has no photograph's name, is a case of its own."""
    return header or Header(file.suffix.lower() not in SUFFIXES | PHOTO_SUFFIXES, 0)


def _alone(file: Path, slide: bool, name: str) -> Case:
    return Case("slide" if slide else "field", os.path.realpath(file), name)


class _Files:
    def __init__(self) -> None:
        self.found: dict[str, CaseFile] = {}

    def place(self, given: CaseFile) -> bool:
        """A file stays in the first case that it is given. Says whether that is this one."""
        first = self.found.setdefault(os.path.realpath(given.file), given)
        return first.case[:2] == given.case[:2]

    def add_sheet(self, sheet: Path, only_ids: bool) -> None:
        table = read_sheet(sheet, needed=("image",))
        entries, missing = _read_entries(sheet, table)
        slides: dict[str, Case] = {}
        for number, entry in entries.items():
            file = entry.file
            if known := self.found.get(os.path.realpath(file)):
                slide, pixels = known.slide, known.pixels
            else:
                slide, pixels = _guessed(file, distinct_scans([file]).get(file))
            case = _alone(file, slide, entry.path)
            if entry.patient:
                case = Case("patient", id_key(entry.patient), entry.patient)
            elif entry.slide:  # another sheet's slide 1 is another slide
                case = slides.setdefault(entry.slide, Case("slide id", case.key, entry.slide))
            elif only_ids and not entry.mpp:
                continue
            given = CaseFile(file, Path(file.name), slide, case, entry.mpp, missing.get(file, ""))
            given.pixels = pixels
            given.patient = personal_details(table, number) if entry.patient else {}
            if not self.place(given) and (entry.patient or entry.slide):
                raise PapflowError(
                    f"{sheet}, row {number}: {entry.path} is in two cases. Keep one."
                )

    def add_files(self, inputs: list[Path]) -> int:
        files, skipped = find_images(inputs)
        several = sum(map(os.path.isdir, inputs)) > 1  # as with lab/*, where each is a case
        for file, header in (listed := distinct_scans(list(files))).items():
            below, (slide, pixels) = files[file], _guessed(file, header)
            case = _alone(file, slide, str(below if len(inputs) == 1 and below.name else file))
            if not slide and (below.parent.name or (several and file not in inputs)):
                folder = file.parent if several else below.parent
                case = Case("folder", os.path.realpath(file.parent), str(folder))
            self.place(CaseFile(file, below, slide, case, pixels=pixels))
        return skipped + len(files) - len(listed)


def _read_entries(sheet: Path, table: Sheet) -> tuple[dict[int, Entry], dict[Path, str]]:
    """By row; and the files that were not found, which stop no other case."""
    finder = Finder(sheet.parent)
    entries, missing, problems = {}, {}, list(doubts(table, screening=True))

    def find(text: str) -> Path:
        try:
            return finder(text)
        except PapflowError as error:
            missing[sheet.parent / text] = str(error)
            return sheet.parent / text

    for number, row in table.rows.items():
        try:
            entries[number] = read_row(row, find, sheet.parent)
        except PapflowError as error:
            problems.append(f"row {number}: {error}")
    problems += settle_ids(list(entries.values()))
    owners = defaultdict(set)
    for entry in entries.values():
        owners[entry.slide].add(entry.patient)
    problems += [
        f"row {number} has no patient, and its slide id '{entry.slide}' is also in rows that have "
        "one; fill in the patient"
        for number, entry in entries.items()
        if entry.slide and not entry.patient and len(owners[entry.slide]) > 1
    ]
    if problems:
        raise PapflowError(
            "\n  ".join([f"{sheet} leaves the cases unclear:", *first_few(problems)])
        )
    return entries, missing


def is_sheet(path: Path) -> bool:
    return path.suffix.lower() in SHEET_SUFFIXES and os.path.isfile(path)


def find_case_files(inputs: list[Path]) -> tuple[list[CaseFile], int]:
    """The files, and how many masks, notes and parts of slides were passed over."""
    listed, others = _Files(), [path for path in inputs if not is_sheet(path)]
    for sheet in filter(is_sheet, inputs):
        listed.add_sheet(sheet, only_ids=False)
    # As in a study, a sheet at the top of a folder knows the patients.
    for sheet in (file for path in others for file in sorted(path.glob("[!.~]*"))):
        if is_sheet(sheet) and not is_only_text(sheet):
            with contextlib.suppress(NoHeaderError):
                listed.add_sheet(sheet, only_ids=True)
    skipped = listed.add_files(others) if others else 0
    if not listed.found:
        raise PapflowError(f"There are no images in {', '.join(map(str, inputs))}. Check the path.")
    return list(listed.found.values()), skipped
