"""Subfolders that look like cases, as in HSIL/P012/1.jpg, keep their images in one fold."""

import re
from collections import defaultdict
from pathlib import PurePath

from papflow.data.grades import standard_grade
from papflow.data.headings import plain
from papflow.data.ids import fold_case, rough_key
from papflow.data.listing import Listing, part_named
from papflow.data.split import FEWEST_FOLDS

_CONTAINER = re.compile(
    r"(images?|imgs?|photos?|pictures?|fields?|cells?|crop(s|ped)?|tiles?|patch(es)?|raw|"
    r"originals?|aug(mented)?|old|new|extra|batch|set|part|fold|data|jpe?g|png|tiff?|bmp)+\d*|"
    r"\d{1,3}x|x([1-6]0{0,3}|63)"
)
_OCCASION = re.compile(
    r"20[0-3]\d([01]\d([0-3]\d)?)?|[0-3]\d[0-3]\d20[0-3]\d|(site|lab|clinic|hospital|cent(er|re)).*"
)
_KIND_OF_CELL = re.compile(
    r"\D*(superfici|intermediate|columnar|basal|metaplas|koilocyt|dyskerat|dysplas|carcinom|"
    r"endocerv|squamous|glandular|mild|moderate|severe|grade)\D*"
)


def group_by_folder(listing: Listing, labels_are_folders: bool) -> None:
    """If the data gives no ids: the outermost level that has enough names gives the groups.

    The innermost gives the cases, by their paths, as folders may be numbered afresh in each class.
    """
    entries = listing.entries
    if any(entry.patient or entry.slide or entry.parent for entry in entries):
        return
    homes = [PurePath(entry.path).parent for entry in entries]
    above = _case_folders(set(homes), labels={fold_case(entry.label) for entry in entries})
    names = {home: [folder.name for folder in own] for home, own in above.items()}
    for depth in range(max(map(len, names.values()), default=0)):
        # Folders of one name are one group, as a patient's images may lie in several classes.
        folders = {home: own[depth] for home, own in names.items() if own[depth:]}
        spelling = {rough_key(name): name for name in sorted(folders.values())}
        groups = {home: spelling[rough_key(name)] for home, name in folders.items()}
        by_label: dict[str, set[str | None]] = defaultdict(set)
        for entry, home in zip(entries, homes, strict=True):
            by_label[entry.label] |= {groups.get(home)} - {None}
        counts = [len(own) for own in by_label.values()]
        # A sheet's folders may be its classes under other names, so more is asked of them.
        enough = max(counts) > 1 if labels_are_folders else max(counts) >= FEWEST_FOLDS
        if enough and len(spelling) >= FEWEST_FOLDS and not _are_years(list(spelling)):
            for entry, home in zip(entries, homes, strict=True):
                entry.parent = groups.get(home, "")
                entry.case_folder = entry.parent and above[home][-1].as_posix()
            if len(groups) == len(names) or not listing.points:
                listing.parent_level = "case folder"
            return
    if listing.slides and labels_are_folders:
        _group_few(listing, [above[home][-1:] for home in homes])


def _group_few(listing: Listing, innermost: list[list[PurePath]]) -> None:
    """A few patients' folders among loose slides. One that holds a whole class is no case."""
    by_label = defaultdict(set)
    for entry, own in zip(listing.entries, innermost, strict=True):
        by_label[entry.label].add(tuple(own))
    for entry, own in zip(listing.entries, innermost, strict=True):
        if own and len(by_label[entry.label]) > 1 and not is_occasion(own[0]):
            entry.parent, entry.case_folder = own[0].name, own[0].as_posix()
            listing.parent_level = "case folder"


def is_occasion(folder: PurePath) -> bool:
    """A date or a clinic."""
    return bool(_OCCASION.fullmatch(plain(folder.name)))


def _case_folders(homes: set[PurePath], labels: set[str]) -> dict[PurePath, list[PurePath]]:
    """The folders on the way to each of these that may be cases, from the outside in."""
    siblings = defaultdict(list)
    for folder in {one for home in homes for one in (home, *home.parents) if one.name}:
        name = folder.name
        if not (fold_case(name) in labels or part_named(name) or standard_grade(name) is not None):
            siblings[folder.parent].append(folder)
    cases = set()
    for folders in siblings.values():  # judged together, so that Mildred is no mild dysplasia
        specific = [one for one in folders if not _is_generic(one.name)]
        cases.update(folders if 2 * len(specific) > len(folders) else specific)
    above = {home: [f for f in (*home.parents[::-1], home) if f in cases] for home in homes}
    # A patient may come back on another day, or to another clinic.
    return {home: [f for f in own if not is_occasion(f)] or own for home, own in above.items()}


def _is_generic(name: str) -> bool:
    return bool(_CONTAINER.fullmatch(plain(name)) or _KIND_OF_CELL.fullmatch(plain(name)))


def _are_years(names: list[str]) -> bool:
    return len(names) < 12 and all(re.fullmatch("20[0-3][0-9]", name) for name in names)
