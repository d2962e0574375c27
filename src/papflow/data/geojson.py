"""Cells that were classified in QuPath: an image or slide, and NAME.geojson beside it."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path, PurePath
from typing import Any

import cv2
import numpy as np

from papflow.data.listing import Entry, Listing, companion, unwanted
from papflow.errors import PapflowError
from papflow.files import read_json, walk
from papflow.imaging.scan import SCAN_SUFFIXES

OWN_NAME = "papflow: {}"  # `papflow screen` names each object after the class that it gave it
LARGEST_CELL = 800  # px across


def list_geojson(root: Path, ignore: list[str]) -> Listing | None:
    """None if nothing in the folder is classified."""
    paths = [PurePath(file.relative_to(root)) for file in walk(root)]
    images = defaultdict(list)
    for path in paths:
        if path.suffix.lower() in SCAN_SUFFIXES and not (companion(path) or unwanted(path, ignore)):
            for name in (path.name, path.stem):
                images[name.casefold()].append(path)
    listing, used, classified = Listing("QuPath GeoJSON"), set(), False
    for path in paths:
        if path.suffix.lower() != ".geojson" or path.name[0] == "." or unwanted(path, ignore):
            continue
        cells = _read(root / path)
        if not any(label for label, _, _ in cells):
            continue
        classified, named = True, images[path.stem.casefold()]
        named = [image for image in named if image.parent == path.parent] or named
        if len(named) != 1:
            listing.problems.append(
                f"{path}: {len(named)} images have its name; name it after its image, as in "
                "a.svs and a.geojson, and put the two side by side"
            )
            continue
        used.add(image := named[0])
        for label, point, reason in cells:
            if reason:
                listing.ignored.append((f"{path} at {point[0]:.0f}, {point[1]:.0f}", reason))
            else:
                listing.entries.append(Entry(root / image, image.as_posix(), label, point=point))
    listing.entries.sort(key=lambda entry: (entry.path, entry.point))
    for path in paths:
        if path not in used and not listing.set_aside(path, ignore):
            listing.left_out.append((path.as_posix(), "no GeoJSON file classifies its cells"))
    return listing if classified else None


def _read(file: Path) -> list[tuple[str, tuple[float, float], str]]:
    try:
        data = read_json(file)
        features = data if isinstance(data, list) else data.get("features", [data])
        return [cell for feature in features for cell in _cells(feature)]
    except (ValueError, KeyError, TypeError, AttributeError, IndexError, cv2.error) as error:
        raise PapflowError(
            f"{file} is not readable GeoJSON. Export it again, or add it to data.ignore."
        ) from error


def _cells(feature: dict[str, Any]) -> Iterator[tuple[str, tuple[float, float], str]]:
    """The class, the place, and the reason if it is not to be used."""
    properties = feature.get("properties") or {}
    kind = properties.get("classification") or {}
    label = kind if isinstance(kind, str) else kind.get("name") or ": ".join(kind.get("names", []))
    reason = "" if label else "not classified"
    if properties.get("name") == OWN_NAME.format(label):
        reason = "model-labelled, and not changed since"
    geometry = feature.get("nucleusGeometry") or feature["geometry"]
    shapes = geometry["coordinates"]
    for shape in shapes if geometry["type"].startswith("Multi") else [shapes]:
        ring = np.array(shape[0] if "Polygon" in geometry["type"] else shape, np.float32, ndmin=2)
        ring = np.ascontiguousarray(ring[:, :2])
        moments = cv2.moments(ring - ring[0]) if len(ring) > 2 else {"m00": 0.0}
        x, y = ring.mean(axis=0)
        if area := moments["m00"]:
            x, y = ring[0] + np.array([moments["m10"], moments["m01"]]) / area
        region = "a region, not a cell" if np.ptp(ring, axis=0).max() > LARGEST_CELL else ""
        yield label.strip(), (round(float(x), 1), round(float(y), 1)), reason or region
