"""Labelled nuclei in fields and slides: each becomes the square around it, at one scale."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from papflow.data.listing import Entry, Listing
from papflow.io.arrays import Floats
from papflow.io.images.read import open_image
from papflow.io.images.scan import MPP_RANGE, Scan, UnreadableError

WORKING_MPP = 0.25  # about that of a 40× objective
IN_PIXELS = "give x and y in full-resolution pixels from the top left"


def settle_points(listing: Listing, external: bool, crop: int, default_mpp: float | None) -> None:
    """Check each field's points, and bring them to one scale where theirs is known."""
    fields: dict[Path, list[Entry]] = defaultdict(list)
    for entry in listing.entries:
        if entry.point:
            fields[entry.file].append(entry)
            # Another laboratory's 001.jpg is another field.
            entry.parent = entry.parent or "external " * external + entry.path
    kept, reach = [entry for entry in listing.entries if not entry.point], []
    for file, entries in fields.items():
        try:
            scan = open_image(file)
        except UnreadableError as error:
            listing.problems.append(f"{entries[0].path}: {error}")
            continue
        problems = [*_share_ids(entries), *_misplaced(entries, scan)]
        mpp = entries[0].mpp or scan.mpp or default_mpp
        if mpp and not MPP_RANGE[0] <= mpp <= MPP_RANGE[1]:
            problems.append(f"{mpp:g} microns per pixel is no scale for cells; correct it")
        for entry in entries:
            entry.crop, entry.slide = crop, entry.slide or entry.parent * scan.is_slide
            entry.zoom, entry.mpp = (mpp / WORKING_MPP, WORKING_MPP) if mpp else (1.0, None)
            entry.plane = entry.plane if scan.planes > 1 else -1
        listing.problems += [f"{entries[0].path}: {problem}" for problem in problems]
        if not problems:
            kept += entries
            shares = np.array([entry.point for entry in entries]) / [scan.width, scan.height]
            reach.append([*shares.min(axis=0), *shares.max(axis=0)])
    listing.entries = kept
    if reach and _in_one_corner(np.array(reach)):
        across, down = np.max(reach, axis=0)[2:]
        listing.in_a_corner = (
            f"All points lie in the top left {across:.0%} by {down:.0%} of their images, as if in "
            f"percent, in microns or from smaller copies; {IN_PIXELS}"
        )


def mixed_scales(listings: list[Listing]) -> list[str]:
    """Fields are rescaled if all have a scale, and taken as they are if none has."""
    points = [entry for listing in listings for entry in listing.entries if entry.point]
    lacking = dict.fromkeys(entry.path for entry in points if not entry.mpp)
    return [
        f"{path}: it has no microns per pixel, and other images have; fill in the column mpp, or "
        "set data.mpp"
        for path in (lacking if any(entry.mpp for entry in points) else [])
    ]


def off_the_nuclei(points: pd.DataFrame) -> Iterator[str]:
    """Nearly all nuclei are darker than their surroundings, and under half of other places."""
    for (external, added), own in points.groupby(["external", "added"]):
        by_class = own.groupby("label")["dark_centre"].agg(["mean", "size"])
        # A class such as "background" may well be pale.
        some_are_dark = ((by_class["mean"] >= 0.9) & (by_class["size"] >= 12)).any()
        if len(own) >= 24 and own["dark_centre"].mean() < 0.75 and not some_are_dark:
            where = "data.external" if external else "data.add" if added else "the data"
            yield (
                f"Only {own['dark_centre'].mean():.0%} of the points in {where} lie on anything "
                f"dark, as if x and y were mirrored, swapped or in another unit; {IN_PIXELS}"
            )


def _share_ids(entries: list[Entry]) -> Iterator[str]:
    """One row can speak for its whole field."""
    for column in ("patient", "slide", "mpp"):
        values = sorted({value for entry in entries if (value := getattr(entry, column))})
        if values[1:]:
            yield f"its rows differ in {column}; give it one"
        for entry in entries if values else []:
            setattr(entry, column, values[0])


def _misplaced(entries: list[Entry], scan: Scan) -> Iterator[str]:
    points = np.array([entry.point for entry in entries])
    outside = points[((points < 0) | (points > [scan.width, scan.height])).any(axis=1)]
    if len(outside):
        more = f", as are {len(outside) - 1:,} more" * (len(outside) > 1)
        yield (
            f"the point {outside[0, 0]:g}, {outside[0, 1]:g} is outside its {scan.width}×"
            f"{scan.height} pixels{more}; give x and y in this image's pixels or, if it is one "
            "cell already, rename those columns"
        )
    largest = points.max()
    side = min(scan.width, scan.height)
    if (largest <= max(100, side / 50) < side / 4 and len(points) > 2) or largest <= 1 < side:
        yield f"no x or y is over {largest:g}, as if in percent or another unit; {IN_PIXELS}"
    if scan.orientation > 1:
        yield (
            "it is shown turned by its EXIF tag, and programs differ on where x and y then lie; "
            "save it with no such tag, as it was when its cells were labelled"
        )
    if (plane := max(entry.plane for entry in entries)) >= scan.planes:
        yield scan.unread or (
            f"a cell is labelled in focal plane {plane}, counted from 0, but it has only "
            f"{scan.planes}; give the file that was labelled"
        )


def _in_one_corner(reach: Floats) -> bool:
    """Each row is a field's least and greatest x and y, as shares of its size."""
    least, most = reach[:, :2].min(axis=0), reach[:, 2:].max(axis=0)
    # The chance that so many fields were all labelled there. Cells that are centred don't count.
    chance = most.prod() ** len(reach)
    return bool(most.max() < 0.55 and least.max() < 0.3 and len(reach) > 2 and chance < 1e-3)
