"""The images that a command was given, and their scale."""

import math
import os
from dataclasses import dataclass
from pathlib import Path

from papflow.data.listing import companion, find_masks
from papflow.io.files import walk
from papflow.io.images.scan import Scan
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
