"""Data whose labels are diagnoses may have whole slides, and labels for a few cells."""

from collections import Counter
from pathlib import Path, PurePath

import pandas as pd

from papflow.data import checked
from papflow.data.case_folders import is_occasion
from papflow.data.grades import standard_grade
from papflow.data.ids import fold_case
from papflow.data.inputs import distinct_scans
from papflow.data.listing import Listing
from papflow.specs.dataset import UNGRADED, Classes
from papflow.specs.errors import PapflowError
from papflow.specs.settings import ClassSettings

MOST_SLIDES = 3  # in a folder that is one case


def settle_slides(listing: Listing) -> None:
    """A slide of several files is one entry, and with no id it is a case of its own."""
    if listing.points:
        raise PapflowError("data.external: the method cases needs diagnoses, not labels of cells.")
    scans = distinct_scans([entry.file for entry in listing.entries])
    listing.ignored += [(e.path, "part of a slide") for e in listing.entries if e.file not in scans]
    listing.entries = [entry for entry in listing.entries if entry.file in scans]
    for entry in listing.entries:
        entry.is_slide = bool((header := scans[entry.file]) and header.slide)
    counts = Counter(entry.case_folder for entry in listing.entries if entry.is_slide)
    for entry in (entry for entry in listing.entries if entry.is_slide):
        if entry.case_folder and (
            counts[entry.case_folder] > MOST_SLIDES or is_occasion(PurePath(entry.case_folder))
        ):
            entry.case_folder = entry.path  # its folder is a box or a month, and stays in one fold
        if not (entry.patient or entry.slide or entry.parent):
            entry.slide = entry.path


def cell_labels(
    listings: list[Listing], table: pd.DataFrame, classes: Classes, settings: ClassSettings
) -> tuple[pd.DataFrame, list[tuple[str, str]]]:
    """Each label's row in the table, its point and its grade; and those that are left out."""
    by_file = {Path(file).resolve(): row for row, file in enumerate(table["location"])}
    by_content = {content: row for row, content in enumerate(table["content"])}
    merged = {fold_case(old): new for new, own in settings.merge.items() for old in own}
    grades = {fold_case(name): 0 for name in classes.names}
    grades |= {fold_case(name): k for k, name in enumerate(classes.abnormal, start=1)}
    labels, left_out = [], []
    for entry in (entry for listing in listings for entry in listing.entries):
        row = by_file.get(entry.file.resolve())
        row = by_content.get(checked.content(entry.file)) if row is None else row
        name = fold_case(merged.get(fold_case(entry.label), entry.label))
        standard = standard_grade(name)
        grade = grades.get(name, UNGRADED if standard else standard)
        if row is None:
            left_out.append((entry.path, "its cells have labels, but it has no diagnosis"))
        elif grade is None:
            why = f"only its cells labelled '{entry.label}', which is no class or grade"
            left_out.append((entry.path, why))
        else:
            labels.append([row, *(entry.point or ()), grade])
    cells = pd.DataFrame(labels, columns=["row", "across", "down", "grade"], dtype=float)
    return cells, list(dict.fromkeys(left_out))


def unlearnable(classes: Classes, split_by: str) -> list[str]:
    problems = []
    if not 0 < len(classes.abnormal) < len(classes.names):
        problems.append(
            "The method cases needs normal and abnormal cases; list the abnormal classes, mild to "
            "severe, in data.classes.abnormal"
        )
    if split_by == "image":
        problems.append("The method cases keeps each case whole; set split.by to group")
    return problems
