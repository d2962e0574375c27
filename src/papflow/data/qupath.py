"""Read QuPath's objects from GeoJSON. Each gives its cells, or the reason why it gives none."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from papflow.io.files import read_json
from papflow.specs.errors import PapflowError

OWN_NAME = "papflow: {}"  # `papflow screen` names each object after the class that it gave it
LARGEST_CELL = 800  # px across
SPECK = 0.25  # of the area of an object's largest part
SMALLEST_NUCLEUS = 300  # px²; a larger part is no speck
UNCLASSIFIED = ("not classified", "its class ends in *, which QuPath ignores too")


class NotGeoJsonError(PapflowError):
    """It is no JSON, or holds no objects."""


@dataclass(frozen=True)
class Place:
    label: str = ""
    point: tuple[float, float] = (0, 0)
    plane: int = -1  # the focal plane, if the object names one
    area: float = 0
    reason: str = ""  # why it is not used


def read_places(file: Path) -> list[Place]:
    remedy = "Export it again, or add it to data.ignore."
    try:
        data = read_json(file)
        features = data if isinstance(data, list) else data.get("features", [data])
        if not isinstance(features, list) or (features and "geometry" not in features[0]):
            raise ValueError
    except (ValueError, TypeError, AttributeError, RecursionError) as error:
        raise NotGeoJsonError(f"{file} is not readable GeoJSON. {remedy}") from error
    places: list[Place] = []
    for number, feature in enumerate(features, start=1):
        try:
            places += _object(feature)
        except (ValueError, LookupError, TypeError, AttributeError, OverflowError) as error:
            raise PapflowError(
                f"{file}: its object {number} has no readable shape or class. {remedy}"
            ) from error
    cells = [place for place in places if not place.reason]
    specks = {place for place in cells if 0 < place.area < 9}
    specks = specks if 2 * len(specks) < len(cells) else set()  # or else they serve as points
    in_planes = any(place.plane >= 0 for place in places)  # QuPath leaves plane 0 unsaid
    return [
        replace(
            place,
            plane=max(place.plane, 0) if in_planes else -1,
            reason=place.reason or "a speck" * (place in specks),
        )
        for place in places
    ]


def _object(feature: dict[str, Any]) -> Iterator[Place]:
    properties = feature.get("properties") or {}
    label, reason = _label(properties.get("classification") or ""), ""
    if not label or label.endswith("*") or "*:" in label:
        reason = UNCLASSIFIED[bool(label)]
    elif properties.get("name") == OWN_NAME.format(label):
        reason = "model-labelled, and not changed since"
    elif properties.get("objectType") in ("tile", "tmaCore"):
        reason = "a region, not a cell"
    geometry = feature.get("nucleusGeometry") or feature["geometry"] or {}
    plane = (geometry.get("plane") or {}).get("z", -1)
    if type(plane) is not int or plane < -1:
        raise ValueError
    parts = [*_parts(geometry)] if geometry else []
    largest = max(parts, key=lambda part: part.area, default=Place())
    for part in parts or [Place(reason="it has no shape")]:
        # An outline's stray strokes are no cells. But several nuclei can be merged into one object.
        stray = part.area < largest.area and (
            part.area <= min(SPECK * largest.area, SMALLEST_NUCLEUS)
            or largest.reason
            or "nucleusGeometry" in feature
        )
        # And a nucleus that was cut in two is still one.
        reach = (part.area**0.5 + largest.area**0.5) / 2 + 3
        stray = stray or (
            part.area > 0 and part is not largest and math.dist(part.point, largest.point) < reach
        )
        why = reason or ("a speck or a piece of a larger outline" if stray else part.reason)
        yield replace(part, label=label, plane=plane, reason=why)
    for child in properties.get("childObjects") or []:
        yield from _object(child)


def _label(kind: Any) -> str:
    names = kind.get("name") or kind.get("names", []) if isinstance(kind, dict) else kind
    return (names if isinstance(names, str) else ": ".join(names)).strip()


def _parts(geometry: dict[str, Any]) -> Iterator[Place]:
    kind = geometry["type"]
    if kind == "GeometryCollection":
        yield from (part for inner in geometry["geometries"] for part in _parts(inner))
        return
    shapes = geometry["coordinates"]
    for shape in shapes if kind.startswith("Multi") else [shapes]:
        if shape != []:
            yield _part(kind.removeprefix("Multi"), shape)


def _part(kind: str, shape: Any) -> Place:
    corners = np.array(shape[0] if kind == "Polygon" else shape, float)
    if kind not in ("Point", "LineString", "Polygon") or corners.ndim != 2 - (kind == "Point"):
        raise ValueError
    corners = np.atleast_2d(corners)[:, :2]
    if not (np.abs(corners) < 1e9).all():
        raise ValueError
    x, y = corners.mean(axis=0)
    moments = cv2.moments((corners - corners[0]).astype(np.float32)) if corners[2:].size else {}
    if area := moments.get("m00", 0.0):
        x, y = corners[0] + np.array([moments["m10"], moments["m01"]]) / area
    reason = "a region, not a cell" if np.ptp(corners, axis=0).max() > LARGEST_CELL else ""
    reason = "a line, not a cell" if kind == "LineString" else reason
    point = round(float(x), 1), round(float(y), 1)
    return Place(point=point, area=area * (kind == "Polygon"), reason=reason)
