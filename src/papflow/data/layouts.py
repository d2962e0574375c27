"""Class folders, and the public sets that come as class folders with groups in their names."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from papflow.data.case_folders import group_by_folder
from papflow.data.grades import standard_grade
from papflow.data.listing import Entry, Listing, find_masks, part_named
from papflow.specs.errors import PapflowError


@dataclass(frozen=True)
class Layout:
    name: str
    folder: str  # a pattern for a class folder, whose group is the class
    abnormal: list[str]
    identify: Callable[[Entry], None]


def _sipakmed(entry: Entry) -> None:
    if match := re.fullmatch(r"(\d+)_\d+", entry.file.stem):
        entry.parent = f"{entry.label}/{match[1]}"  # numbers restart in each class


def _lbc(entry: Entry) -> None:
    if "(" in entry.file.stem:
        entry.slide = entry.file.stem.partition("(")[0].strip().casefold()


def _herlev(entry: Entry) -> None:
    entry.parent = entry.file.stem.partition("-")[0]


_LBC_ABNORMAL = [
    "Low squamous intra-epithelial lesion",
    "High squamous intra-epithelial lesion",
    "Squamous cell carcinoma",
]
_HERLEV_ABNORMAL = [
    "light_dysplastic",
    "moderate_dysplastic",
    "severe_dysplastic",
    "carcinoma_in_situ",
]
SIPAKMED = Layout(
    "SIPaKMeD",
    "im_(Dyskeratotic|Koilocytotic|Metaplastic|Parabasal|Superficial-Intermediate)",
    ["Koilocytotic", "Dyskeratotic"],
    _sipakmed,
)
LAYOUTS = [
    SIPAKMED,
    Layout(
        "Mendeley LBC",
        f"(Negative for Intraepithelial malignancy|{'|'.join(_LBC_ABNORMAL)})",
        _LBC_ABNORMAL,
        _lbc,
    ),
    Layout(
        "Herlev",
        f"(normal_(?:superficiel|intermediate|columnar)|{'|'.join(_HERLEV_ABNORMAL)})",
        _HERLEV_ABNORMAL,
        _herlev,
    ),
]


def list_folder(root: Path, unit: str, ignore: list[str], slides: bool) -> Listing:
    listing = Listing("class folders", slides)
    found = listing.files_below(root, ignore)
    paths = [path for path in found if not listing.set_aside(path, ignore)]
    masks = find_masks(paths)
    listing.ignored += [(path.as_posix(), "mask") for path in masks]
    mask_of = {image: root / mask for mask, image in masks.items()}
    paths = [path for path in paths if path not in masks]

    folders = {path: [f for f in path.parts[:-1] if not part_named(f)] for path in paths}
    depth, doubt = _class_level([names for names in folders.values() if names])
    for path in paths:
        if len(folders[path]) <= depth:
            listing.left_out.append((path.as_posix(), "not inside a class folder"))
            continue
        parts = list(filter(None, map(part_named, path.parts[:-1])))
        entry = Entry(root / path, path.as_posix(), folders[path][depth], mask=mask_of.get(path))
        entry.part = parts[-1] if parts else ""
        listing.entries.append(entry)
    if not listing.entries and not listing.problems:
        raise PapflowError(
            f"{root} holds no class folders with images. Give each class a folder of JPEG, PNG, "
            "BMP or TIFF files, or name a sample sheet with the columns image and label. For "
            "whole slides, choose the method cases."
        )
    for layout in LAYOUTS:
        if _adopt(listing, layout):
            if layout is SIPAKMED:
                _keep_unit(listing, unit)
            return listing
    listing.problems += [doubt] if doubt else []
    group_by_folder(listing, labels_are_folders=True)
    return listing


def _class_level(folders: list[list[str]]) -> tuple[int, str]:
    """How many folders lie above the class folders, and a message if that is unclear."""
    levels = [
        {names[depth] for names in folders if len(names) > depth}
        for depth in range(max(map(len, folders), default=0))
    ]
    varied = [depth for depth, names in enumerate(levels) if len(names) > 1]
    for depth in varied:  # standard names settle it, as in PATIENT/HSIL/
        if sum(standard_grade(name) is not None for name in levels[depth]) > 1:
            return depth, ""
    if len(varied) > 1 and len(levels[varied[1]]) < len(levels[varied[0]]):
        outer, inner = (", ".join(sorted(levels[depth])[:3]) for depth in varied[:2])
        return varied[0], (
            f"The classes could be the outer folders ({outer}) or the inner ones ({inner}); "
            "list the images and their labels in a sample sheet"
        )
    return (varied[0] if varied else max(len(levels) - 1, 0)), ""


def _adopt(listing: Listing, layout: Layout) -> bool:
    """Take classes and groups from the layout, if most images lie in two or more of its folders."""
    pattern = re.compile(f"(?:^|/){layout.folder}/", re.I)
    known = [(entry, match) for entry in listing.entries if (match := pattern.search(entry.path))]
    if 2 * len(known) <= len(listing.entries) or len({match[1] for _, match in known}) < 2:
        return False
    ranks = {name.casefold(): rank for rank, name in enumerate(layout.abnormal, start=1)}
    for entry, match in known:
        entry.label = match[1]
        listing.grades[entry.label] = ranks.get(entry.label.casefold(), 0)
        layout.identify(entry)
    listing.layout = layout.name
    return True


def _keep_unit(listing: Listing, unit: str) -> None:
    """SIPaKMeD holds fields and the cells cut from them, which must never be mixed."""
    kinds: dict[str, list[Entry]] = {"cells": [], "fields": []}
    for entry in listing.entries:
        cropped = entry.parent or entry.file.parent.name.lower() == "cropped"
        kinds["cells" if cropped else "fields"].append(entry)
    if not kinds[unit]:
        unit = "cells" if unit == "fields" else "fields"
    listing.entries = kinds.pop(unit)
    listing.layout += f" {unit}"
    for others in kinds.values():
        listing.ignored += [(entry.path, f"data.unit is {unit}") for entry in others]
