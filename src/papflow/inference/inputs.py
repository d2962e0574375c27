"""The images that a command was given."""

from pathlib import Path

from papflow.data.listing import companion, find_masks
from papflow.errors import PapflowError
from papflow.files import walk


def find_images(inputs: list[Path]) -> tuple[dict[Path, Path], int]:
    """Each file with its path below the input, and a count of masks and companions passed over."""
    files: dict[Path, Path] = {}
    skipped = 0
    for given in inputs:
        if not given.is_dir():
            files.setdefault(given, Path(given.name))
            continue
        found = [file.relative_to(given) for file in walk(given)]
        kept = [path for path in found if not companion(path)]
        masks = find_masks(list(kept))
        files |= {given / path: path for path in kept if path not in masks}
        skipped += len(found) - len(kept) + len(masks)
    if not any(file.exists() for file in files):
        raise PapflowError(f"There are no images in {', '.join(map(str, inputs))}. Check the path.")
    return files, skipped
