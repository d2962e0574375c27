"""What a folder or sheet says about its files, before any image is opened."""

import os
import re
from dataclasses import dataclass, field
from fnmatch import fnmatch
from pathlib import Path, PurePath

from papflow.io.files import walk
from papflow.io.images.formats import ARCHIVE_SUFFIXES, SCAN_SUFFIXES, SLIDE_SUFFIXES, SUFFIXES

_PART = re.compile(r"(train|val|test)(?:ing|id|idation)?(?:[_ -]?(?:set|data|images))?", re.I)
_SYSTEM = {"thumbs.db", "desktop.ini", "__macosx", "@eadir", "$recycle.bin", "icon\r"}
_SYSTEM |= {"lost+found", "system volume information", "#recycle", "#snapshot"}
_NOTES = {".dat", ".txt", ".md", ".csv", ".tsv", ".xls", ".xlsx", ".json", ".geojson", ".xml"}
_NOTES |= {".pdf", ".doc", ".docx", ".odt", ".ods", ".rtf", ".ppt", ".pptx", ".html", ".htm"}
_NOTES |= {".dvc", ".yaml", ".yml", ".toml", ".ini", ".cfg", ".log", ".db", ".md5", ".sha256"}
_NOTES |= {".py", ".r", ".sh", ".groovy", ".ipynb", ".lnk", ".qpproj", ".qpdata", ".ndpa", ".xmp"}
UNLISTED = "this folder cannot be opened; check its permissions"
A_SLIDE = "a whole slide, from which only the method cases learns"
_MASK_FOLDER = re.compile(r"(.*[_ -])?(masks?|outlines?|segmentations?|ground.?truth)", re.I)
_MASK_NAME = re.compile(r"(.+?)[_ .-](?:mask|seg|outline)|(\d+-\d+-\d+)-d", re.I)


@dataclass
class Entry:
    file: Path
    path: str  # as shown to the user: below the data folder, where it is
    label: str
    patient: str = ""
    slide: str = ""
    parent: str = ""  # the image that this one was cut from, or another id from its name
    case_folder: str = ""  # its path, where only folders tell cases apart
    site: str = ""
    part: str = ""  # train, validation or test, if the user fixed it
    mask: Path | None = None
    mpp: float | None = None
    point: tuple[float, float] | None = None  # a nucleus, in the file's own pixels
    plane: int = -1  # its focal plane; -1 is whichever is sharpest
    added: int = 0  # its place in data.add, from 1
    zoom: float = 1.0
    crop: int = 0  # the side of the square around the point, after the zoom
    is_slide: bool = False  # a whole one, with a diagnosis


@dataclass
class Listing:
    layout: str
    slides: bool = False  # whether its labels may be those of whole slides
    entries: list[Entry] = field(default_factory=list)
    grades: dict[str, int] = field(default_factory=dict)  # of the classes, if known; 0 is normal
    added: set[str] = field(default_factory=set)  # labels that only data.add brings
    joined: list[str] = field(default_factory=list)  # the layouts of data.add
    in_a_corner: str = ""  # a problem, unless its points prove to lie on nuclei
    parent_level: str = "parent image"
    ignored: list[tuple[str, str]] = field(default_factory=list)  # path and reason: expected
    left_out: list[tuple[str, str]] = field(default_factory=list)  # worth the user's look
    problems: list[str] = field(default_factory=list)  # these stop the study

    @property
    def points(self) -> bool:
        return bool(self.entries and self.entries[0].point)

    def files_below(self, root: Path, patterns: list[str]) -> list[PurePath]:
        unlisted: list[Path] = []
        paths = [PurePath(file.relative_to(root)) for file in walk(root, unlisted)]
        for path in (PurePath(folder.relative_to(root)) for folder in unlisted):
            if not (unwanted(path, patterns) or companion(path)):
                self.problems.append(f"{printable(root / path)}: {UNLISTED}")
        return paths

    def set_aside(self, path: PurePath, patterns: list[str]) -> bool:
        """Record a file that cannot be a sample, and say whether it was one of those."""
        if reason := unwanted(path, patterns) or companion(path):
            self.ignored.append((printable(path), reason))
        elif path.suffix.lower() in ARCHIVE_SUFFIXES:
            self.left_out.append((printable(path), "an archive, which is not unpacked"))
        elif path.suffix.lower() in SLIDE_SUFFIXES and not (self.points or self.slides):
            self.left_out.append((printable(path), A_SLIDE))
        elif path.suffix.lower() not in SCAN_SUFFIXES:
            slides = ", nor a kind of slide that is read" * (self.points or self.slides)
            self.left_out.append((printable(path), f"not a JPEG, PNG, BMP or TIFF file{slides}"))
        elif printable(path) != path.as_posix():
            self.problems.append(f"{printable(path)}: its name is not Unicode text; rename it")
        else:
            return False
        return True


def printable(path: PurePath) -> str:
    return os.fsencode(path.as_posix()).decode(errors="replace")


def part_named(text: str) -> str:
    """`train`, `validation` or `test` for names such as Training_set; otherwise nothing."""
    match = _PART.fullmatch(text)
    return match[1].lower().replace("val", "validation") if match else ""


def unwanted(path: PurePath, patterns: list[str]) -> str:
    for pattern in patterns:
        names = [path.as_posix(), path.name, *(folder.as_posix() for folder in path.parents[:-1])]
        if pattern in names or any(fnmatch(name, pattern.rstrip("/")) for name in names):
            return "matches data.ignore"
    return ""


def companion(path: PurePath) -> str:
    if any(part.startswith((".", "~$")) or part.lower() in _SYSTEM for part in path.parts):
        return "system file"
    if path.suffix.lower() in _NOTES:
        return "companion file"
    return ""


def find_masks(paths: list[PurePath]) -> dict[PurePath, PurePath | None]:
    """The masks among these images, each with its image if that is beside it."""
    by_stem = {(path.parent, path.stem.casefold()): path for path in paths}
    masks: dict[PurePath, PurePath | None] = {}
    for path in (path for path in paths if path.suffix.lower() in SUFFIXES):
        if any(_MASK_FOLDER.fullmatch(folder) for folder in path.parts[:-1]):
            masks[path] = None
        elif match := _MASK_NAME.fullmatch(path.stem):
            masks[path] = by_stem.get((path.parent, (match[1] or match[2]).casefold()))
    return masks
