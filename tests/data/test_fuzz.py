"""Any sheet or GeoJSON is read right, or refused with a cause."""

import csv
import io
import json
import math
import random

import pytest
import shapely

from papflow.data.geojson import list_geojson
from papflow.data.qupath import read_places
from papflow.data.sheet import read_sheet
from papflow.data.sheet_listing import list_sheet
from papflow.specs.errors import PapflowError
from tests.helpers import write_images

LETTERS = "abcXYZ0123 éüñøÇßœ€-_/.,;|\t\"'\n"
JUNK = [None, True, -1, 0, 1e308, math.nan, 10**400, "", "x", "7", [], [[]], [None], {}, {"a": 1}]


def text(rng):
    return f"P{''.join(rng.choices(LETTERS, k=rng.randrange(8)))}{rng.randrange(10)}"


def saved(rng, header, rows):
    """As some program might save the table."""
    out = io.StringIO()
    style = {"delimiter": rng.choice(",;\t|"), "lineterminator": "\r\n"}
    writer = csv.writer(out, quoting=rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]), **style)
    writer.writerows([["Our study"], []] * rng.randrange(2))
    writer.writerow([rng.choice([str.upper, str.title, str])(name) for name in header])
    for row in rows:
        writer.writerows([row] + [[""] * len(row)] * (rng.random() < 0.2))
    return out.getvalue().encode(rng.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"]))


@pytest.mark.parametrize("seed", range(10))
def test_a_sheet_reads_back_as_it_was_written(tmp_path, seed):
    rng, file = random.Random(seed), tmp_path / "s.csv"
    for _ in range(40):
        header = rng.sample(["image", "label", "patient", "slide"], 4)
        rows = [[text(rng) for _ in header] for _ in range(rng.randrange(1, 9))]
        file.write_bytes(saved(rng, header, rows))
        expected = [dict(zip(header, row, strict=True)) for row in rows]
        assert list(read_sheet(file).rows.values()) == expected, file.read_bytes()


@pytest.mark.parametrize("seed", range(10))
def test_a_damaged_sheet_is_refused_or_has_only_sound_rows(tmp_path, seed):
    rng, file = random.Random(seed), tmp_path / "s.csv"
    write_images(tmp_path, ["a.png", "b.png"])
    rows = [[f"{'ab'[n % 2]}.png", 10 * n, 7.5, "NILM", 0.25] for n in range(6)]
    for _ in range(60):
        data = bytearray(saved(rng, ["image", "x", "y", "label", "mpp"], rows))
        for _ in range(rng.randrange(1, 4)):
            at = rng.randrange(len(data))
            data[at : at + rng.randrange(4)] = rng.choice([rng.randbytes(2), b'"', b"e999", b"\n"])
        file.write_bytes(data)
        try:
            listing = list_sheet(file, [])
        except PapflowError as error:
            assert "s.csv" in str(error)
            continue
        assert all(problem.startswith("s.csv") for problem in listing.problems)
        for entry in listing.entries:
            assert entry.file.exists() and entry.label
            assert all(map(math.isfinite, [*(entry.point or []), entry.mpp or 0]))


def outline(rng):
    points = [(rng.uniform(0, 40), rng.uniform(0, 40)) for _ in range(9)]
    hull = shapely.MultiPoint(points).convex_hull
    return shapely.affinity.translate(hull, rng.uniform(0, 9e4), rng.uniform(0, 9e4))


def feature(shape, label):
    classification = {"classification": {"name": label}}
    return {"geometry": json.loads(shapely.to_geojson(shape)), "properties": classification}


@pytest.mark.parametrize("seed", range(5))
def test_cells_lie_at_shapelys_centroids(tmp_path, seed):
    rng, file = random.Random(seed), tmp_path / "a.geojson"
    shapes = [outline(rng) for _ in range(40)]
    speck = shapely.box(0, 0, 1, 1)
    forms = [lambda s: s, shapely.reverse, shapely.centroid, shapely.force_3d]
    forms += [lambda s: shapely.MultiPolygon([speck, s]), lambda s: shapely.GeometryCollection([s])]
    file.write_text(json.dumps([feature(rng.choice(forms)(s), "HSIL") for s in shapes]))
    cells = [place.point for place in read_places(file) if not place.reason]
    assert cells == [pytest.approx(s.centroid.coords[0], abs=0.06) for s in shapes]


def spoil(value, rng):
    """Put junk in place of one part, at any depth."""
    if not (isinstance(value, dict | list) and value) or rng.random() < 0.1:
        return rng.choice(JUNK)
    key = rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
    value[key] = spoil(value[key], rng)
    return value


@pytest.mark.parametrize("seed", range(10))
def test_damaged_geojson_is_refused_or_every_object_is_accounted_for(tmp_path, seed):
    rng = random.Random(seed)
    write_images(tmp_path, ["a.png"])
    for _ in range(100):
        features = [feature(outline(rng), "HSIL") for _ in range(3)]
        features[0]["geometry"]["plane"] = {"z": 0}
        (tmp_path / "a.geojson").write_text(json.dumps({"features": spoil(features, rng)}))
        try:
            listing = list_geojson(tmp_path, [])
        except PapflowError as error:
            assert "a.geojson" in str(error)
            continue
        if listing:
            counted = [path for path, _ in listing.ignored if " at " in path]
            assert len(listing.entries) + len(counted) == 3
            assert all(e.label and all(map(math.isfinite, e.point)) for e in listing.entries)
