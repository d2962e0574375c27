"""Labelled nuclei in fields and slides: each becomes the square around it, at one scale."""

from collections import defaultdict
from pathlib import Path

from papflow.data.listing import Entry, Listing
from papflow.imaging.read import is_turned
from papflow.imaging.scan import MPP_RANGE, is_slide, stated_mpp

WORKING_MPP = 0.25  # about that of a 40× objective


def settle_points(listings: list[Listing], crop: int, default_mpp: float | None) -> None:
    """Rescale if every field has a scale, and take them as they are if none has."""
    fields: dict[Path, list[Entry]] = defaultdict(list)
    problems = listings[0].problems
    for number, listing in enumerate(listings):
        for entry in listing.entries:
            if entry.point:
                fields[entry.file].append(entry)
                # Another laboratory's 001.jpg is another field.
                entry.parent = entry.parent or "external " * number + entry.path
            else:
                entry.mpp = entry.mpp or default_mpp
    scales = {}
    for file, entries in fields.items():
        path, slide = entries[0].path, is_slide(file)
        if not slide and is_turned(file):
            problems.append(
                f"{path}: it is shown turned by its EXIF tag, and programs differ on where x and y "
                "then lie; save it with no such tag, as it was when its cells were labelled"
            )
        given: dict[str, object] = {}
        for column in ("patient", "slide", "mpp"):  # one row can speak for its whole field
            values = {str(v).casefold(): v for entry in entries if (v := getattr(entry, column))}
            if len(values) > 1:
                problems.append(f"{path}: its rows differ in {column}; give it one")
            given[column] = next(iter(values.values()), "")
        for entry in entries:
            vars(entry).update(given, crop=crop)
            entry.slide = entry.slide or entry.parent * slide
        scales[file] = entries[0].mpp or stated_mpp(file) or default_mpp
    for file, mpp in scales.items():
        path = fields[file][0].path
        if not mpp and any(scales.values()):
            problems.append(
                f"{path}: it has no microns per pixel, and other images have; fill in the "
                "column mpp, or set data.mpp"
            )
        elif mpp and not MPP_RANGE[0] <= mpp <= MPP_RANGE[1]:
            problems.append(f"{path}: {mpp:g} microns per pixel is no scale for cells; correct it")
            mpp = None
        for entry in fields[file]:
            entry.zoom, entry.mpp = (mpp / WORKING_MPP, WORKING_MPP) if mpp else (1.0, None)
