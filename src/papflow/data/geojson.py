"""Cells that were classified in QuPath: an image or slide, and NAME.geojson beside it."""

from collections import defaultdict
from pathlib import Path, PurePath

from papflow.data.listing import Entry, Listing, companion, unwanted
from papflow.data.qupath import UNCLASSIFIED, NotGeoJsonError, Place, read_places
from papflow.io.images.formats import SCAN_SUFFIXES


def list_geojson(root: Path, ignore: list[str]) -> Listing | None:
    """None if nothing in the folder is classified."""
    listing, used, classified = Listing("QuPath GeoJSON"), set(), False
    paths = listing.files_below(root, ignore)
    images = defaultdict(list)
    for path in paths:
        if path.suffix.lower() in SCAN_SUFFIXES and not (companion(path) or unwanted(path, ignore)):
            # QuPath's name for a.ome.tif is "a".
            for name in {path.name, path.stem, path.stem.removesuffix(".ome")}:
                images[name.casefold()].append(path)
    seen: dict[tuple[PurePath, tuple[float, float], int], str] = {}
    for path in paths:
        places = _places(root, path, ignore)
        named = images[path.stem.casefold()]
        named = [image for image in named if image.parent == path.parent] or named
        if all(place.reason in UNCLASSIFIED for place in places):
            listing.ignored += [(_where(path, place), place.reason) for place in places]
            continue
        classified = True
        if len(named) != 1:
            listing.problems.append(
                f"{path}: {len(named)} images have its name; name it after its image, as in "
                "a.svs and a.geojson, and put the two side by side"
            )
            continue
        used.add(image := named[0])
        for place in places:
            earlier = seen.get(key := (image, place.point, place.plane))
            if place.reason:
                listing.ignored.append((_where(path, place), place.reason))
            elif earlier is None:
                seen[key] = place.label
                entry = Entry(root / image, image.as_posix(), place.label, point=place.point)
                entry.plane = place.plane
                listing.entries.append(entry)
            elif earlier.casefold() == place.label.casefold():
                listing.ignored.append((_where(path, place), "repeats another object"))
            else:
                listing.problems.append(
                    f"{_where(path, place)}: it is both '{earlier}' and '{place.label}'; keep one"
                )
    listing.entries.sort(key=lambda entry: (entry.path, entry.point, entry.plane))
    for path in paths:
        if path not in used and not listing.set_aside(path, ignore):
            listing.left_out.append((path.as_posix(), "no GeoJSON file classifies its cells"))
    return listing if classified else None


def _places(root: Path, path: PurePath, ignore: list[str]) -> list[Place]:
    suffix = path.suffix.lower()
    if suffix not in (".geojson", ".json") or companion(path) == "system file":
        return []
    try:
        return [] if unwanted(path, ignore) else read_places(root / path)
    except NotGeoJsonError:
        if suffix == ".json":  # QuPath's scripts use this name too, but so does all else
            return []
        raise


def _where(path: PurePath, place: Place) -> str:
    return f"{path} at {place.point[0]:.0f}, {place.point[1]:.0f}"
