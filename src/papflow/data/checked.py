"""Read a study's image, and make sure that it is still the one that the keys were made from."""

from pathlib import Path

from papflow.arrays import Pixels
from papflow.errors import PapflowError
from papflow.files import file_digest
from papflow.imaging.read import read_image


def read_checked(file: str, digest: str) -> Pixels:
    if not Path(file).is_file() or file_digest(Path(file)) != digest:
        raise PapflowError(f"{file} changed during the run. Start the run again.")
    return read_image(Path(file))
