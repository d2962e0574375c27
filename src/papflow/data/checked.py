"""Read a study's image, and make sure that it is still the one that the keys were made from."""

from dataclasses import dataclass, fields
from functools import lru_cache
from pathlib import Path

from papflow.data.table import Table
from papflow.imaging.windows import around, glimpse
from papflow.io.arrays import Pixels
from papflow.io.files import digest_of, file_digest
from papflow.io.images.masks import read_mask
from papflow.io.images.read import files_of, open_scan, read_image
from papflow.io.images.scan import Scan
from papflow.specs.errors import PapflowError


def content(file: Path) -> str:
    """A digest of an image or a slide. All the cells of a field share one."""
    return _content(*((part, part.stat().st_ctime_ns) for part in files_of(file)))


@lru_cache(64)
def _content(*parts: tuple[Path, int]) -> str:
    digests = [file_digest(file) for file, _ in parts]
    return digest_of(digests) if digests[1:] else digests[0]


def _unchanged(file: str, digest: str) -> Path:
    if not Path(file).is_file() or content(Path(file)) != digest:
        raise PapflowError(f"{file} changed during the run. Start the run again.")
    return Path(file)


@dataclass(frozen=True)
class StudyImage:
    """A whole image or, if it has a crop, the square of so many pixels around a point."""

    location: str
    content: str
    across: float
    down: float
    plane: int
    zoom: float
    crop: int
    mpp: float  # after the zoom; 0 if it is not known
    is_slide: bool

    def scan(self) -> Scan:
        return open_scan(_unchanged(self.location, self.content))

    def read(self) -> Pixels:
        if self.crop:
            scan = self.scan().in_plane(self.plane)
            return around(scan, self.zoom, self.across, self.down, self.crop)
        if self.is_slide:
            return glimpse(self.scan())
        return read_image(_unchanged(self.location, self.content))


@dataclass(frozen=True)
class TrueMask:
    mask: str
    mask_digest: str

    def read(self, image: StudyImage) -> Pixels:
        return read_mask(_unchanged(self.mask, self.mask_digest), Path(image.location))


# Where files lie is in no key. The digests that are checked when they are read stand in for it.


def images_of(table: Table, external: bool = False) -> list[StudyImage]:
    names = ["external." * external + field.name for field in fields(StudyImage)]
    columns = table.columns("external" if external else "digest", names)
    return [*map(StudyImage, *(column.tolist() for column in columns), strict=True)]


def located(table: Table, contents: list[str]) -> list[Path]:
    """For a step that has these digests in its key."""
    files = table.locations()
    return [_unchanged(files[one], one) for one in contents]


def masks_of(table: Table) -> list[TrueMask]:
    paths, digests = table.columns("mask_digest", ["mask", "mask_digest"])
    return [*map(TrueMask, paths.tolist(), digests.tolist(), strict=True)]
