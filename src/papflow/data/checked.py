"""Read a study's image, and make sure that it is still the one that the keys were made from."""

from pathlib import Path

from papflow.arrays import Pixels
from papflow.errors import PapflowError
from papflow.files import file_digest
from papflow.imaging.read import read_image, read_mask


def _unchanged(file: str, digest: str) -> Path:
    if not Path(file).is_file() or file_digest(Path(file)) != digest:
        raise PapflowError(f"{file} changed during the run. Start the run again.")
    return Path(file)


def read_checked(file: str, digest: str) -> Pixels:
    return read_image(_unchanged(file, digest))


def read_checked_mask(file: str, digest: str, image: str) -> Pixels:
    return read_mask(_unchanged(file, digest), Path(image))
