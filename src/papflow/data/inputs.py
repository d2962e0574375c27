"""The images that a command was given, and their scale."""

import contextlib
import math
import os
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from papflow.data.listing import companion, find_masks
from papflow.io.files import walk
from papflow.io.images.read import open_image
from papflow.io.images.scan import Scan, UnreadableError
from papflow.specs.errors import PapflowError


@dataclass(frozen=True)
class GivenScale:
    """A file knows its own scale better than an option that was meant for a whole batch."""

    mpp: float | None = None
    forced: bool = False

    def of(self, scan: Scan) -> float | None:
        return self.mpp if self.forced else scan.mpp or self.mpp

    def tell(self, used: list[float | None]) -> None:
        other = [
            mpp for mpp in used if mpp and not math.isclose(mpp, self.mpp or mpp, rel_tol=0.05)
        ]
        if other:
            print(
                f"For {len(other):,} of the files, a scale of their own ({other[0]:g} microns per "
                "pixel in the first) was used in place of --mpp. If it is wrong, add --force-mpp."
            )


class Header(NamedTuple):
    slide: bool
    pixels: int


def distinct_scans(files: list[Path]) -> dict[Path, Header | None]:
    """All but the further files of a slide that has several. One that cannot be read has none."""
    tiles = {file.with_suffix("") for file in files if file.suffix.lower() == ".mrxs"}
    headers: dict[Path, Header | None] = {}
    series, parts = set(), set[Path]()
    for file in (file for file in files if file.parent not in tiles):
        headers[file] = None
        with contextlib.suppress(UnreadableError):
            parts |= (scan := open_image(file)).parts
            headers[file] = Header(scan.is_slide, scan.width * scan.height)
            if scan.series and (scan.series, file.parent) in series:
                parts.add(file)
            series.add((scan.series, file.parent))
    return {file: header for file, header in headers.items() if file not in parts}


def find_images(inputs: list[Path]) -> tuple[dict[Path, Path], int]:
    """Each file with its path below the input, and a count of masks and notes passed over.

    All else might be an image. So might what is in a folder that cannot be opened, which is given
    as a file, for the reader to say why.
    """
    files: dict[Path, Path] = {}
    skipped = 0
    for given in inputs:
        if not os.path.isdir(given):
            files.setdefault(given, Path(given.name))
            continue
        unlisted: list[Path] = []
        found = [file.relative_to(given) for file in [*walk(given, unlisted), *unlisted]]
        kept = [path for path in found if not companion(path)]
        masks = find_masks(list(kept))
        files |= {given / path: path for path in kept if path not in masks}
        skipped += len(found) - len(kept) + len(masks)
    if not any(map(os.path.lexists, files)):
        raise PapflowError(f"There are no images in {', '.join(map(str, inputs))}. Check the path.")
    return files, skipped
