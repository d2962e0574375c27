"""Labels that can't be right are caught, and no classified object is dropped uncounted."""

import json

import pytest

from papflow.data.audit import refusal
from papflow.data.qupath import read_places
from tests.helpers import draw_field, samples_of, save, write_images, write_rows

SHAPE = (896, 1280)
CELLS = [draw_field(seed, SHAPE)[1][::6] for seed in range(4)]
ROWS = [(f"{seed}.png", *cell) for seed, own in enumerate(CELLS) for cell in own]


@pytest.fixture(scope="module")
def fields(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fields")
    for seed in range(4):
        save(folder / f"{seed}.png", draw_field(seed, SHAPE)[0], compress_level=1)
    return folder


@pytest.fixture
def lab(fields, tmp_path):
    for file in fields.iterdir():
        (tmp_path / file.name).hardlink_to(file)
    return tmp_path


def cells_of(samples):
    assert samples.problems == []
    return sorted(map(tuple, samples.table[["path", "across", "down", "label"]].to_numpy()))


def square(x, y, r):
    return [[[x - r, y - r], [x + r, y - r], [x + r, y + r], [x - r, y + r], [x - r, y - r]]]


def feature(kind, coordinates, label, **more):
    geometry = {"type": kind, "coordinates": coordinates, **more}
    return {"geometry": geometry, "properties": {"classification": {"name": label}}}


def annotate(lab, objects):
    for seed, own in enumerate(CELLS):
        features = [one for cell in own for one in objects(*cell)]
        (lab / f"{seed}.geojson").write_text(json.dumps({"features": features}))
    return samples_of(lab)


@pytest.mark.parametrize(
    ("extra", "reason"),
    [
        (None, "speck"),
        (("Polygon", square(300, 300, 9), "Ignore*"), "ends in *"),
        (("Polygon", square(300, 300, 9), "Region*"), "ends in *"),
        (("LineString", [[1, 1], [40, 40]], "HSIL"), "a line"),
        (("Polygon", square(440, 440, 430), "HSIL"), "a region"),
        (("Polygon", [], "HSIL"), "no shape"),
    ],
)
def test_what_is_no_cell_is_counted_and_not_used(lab, extra, reason):
    def objects(x, y, label):
        parts = [square(x, y, 15)] + [square(x + 40, y, 0.5)] * (not extra)
        return [feature("MultiPolygon", parts, label)] + ([feature(*extra)] if extra else [])

    samples = annotate(lab, objects)
    assert cells_of(samples) == sorted(ROWS)
    assert sum(reason in why for _, why in samples.ignored) == len(ROWS)


def test_a_nucleus_cut_in_two_is_one_and_two_merged_ones_are_two(tmp_path):
    halves = feature("MultiPolygon", [square(50, 50, 7), square(66, 50, 7)], "HSIL")
    merged = feature("MultiPolygon", [square(200, 50, 30), square(300, 50, 14)], "HSIL")
    speck = feature("Polygon", square(400, 50, 0.5), "HSIL", plane={"z": 1})
    (tmp_path / "a.geojson").write_text(json.dumps([halves, merged, speck]))
    cells = [place for place in read_places(tmp_path / "a.geojson") if not place.reason]
    assert [(place.point[0], place.plane) for place in cells] == [(50, 0), (200, 0), (300, 0)]


def test_a_sheets_ignored_classes_and_true_points_in_one_corner(lab):
    corner = [(f"{n}.png", *cell) for n in range(4) for cell in draw_field(n, SHAPE)[1]]
    corner = [row for row in corner if row[1] < 400 and row[2] < 300]
    rows = [["image", "x_center", "y_center", "label"], *corner, ["0.png", 9, 9, "Ignore*"]]
    assert cells_of(samples_of(write_rows(lab / "s.csv", rows))) == sorted(corner)


def test_a_plane_that_the_image_lacks_is_refused(lab):
    samples = annotate(lab, lambda x, y, c: [feature("Point", [x, y], c, plane={"z": 2})])
    assert "focal plane 2" in samples.problems[0]


@pytest.mark.parametrize(
    ("place", "cause"),
    [
        (lambda x, y: (f"{x:,}".replace(",", "."), y), "thousands"),
        (lambda x, y: (round(x / 12.8, 2), round(y / 8.96, 2)), "percent"),
        (lambda x, y: (round(x / 1280, 4), round(y / 896, 4)), "percent"),
        (lambda x, y: (x / 4, y / 4), "microns"),
        (lambda x, y: (x + 40, y + 40), "dark"),
    ],
)
def test_coordinates_that_are_not_the_images_pixels(lab, place, cause):
    rows = [(name, *place(x, y), label) for name, x, y, label in ROWS]
    problems = samples_of(write_rows(lab / "s.csv", [["image", "x", "y", "label"], *rows])).problems
    assert cause in problems[0]


def test_decimal_commas_are_read(lab):
    lines = [f"{name};{x},000;{y},000;{label}" for name, x, y, label in ROWS]
    (lab / "s.csv").write_text("\n".join(["image;x;y;label", *lines]))
    assert cells_of(samples_of(lab)) == sorted(ROWS)


@pytest.mark.parametrize(
    ("study", "added", "cause"),
    [
        (["NILM", "LSIL", "HSIL"], ["abnormal"], "'abnormal' stands beside"),
        (["NILM", "LSIL", "HSIL"], ["normal"], "'normal'"),
        (["Parabasal", "Metaplastic", "Koilocytotic"], ["normal", "abnormal"], "stands beside"),
        (["Basal-like", "Other"], ["basal_like"], "two names for one class"),
        (["NILM", "ASC-US"], ["ascus"], "two names for one class"),
    ],
)
def test_classes_that_take_in_others(tmp_path, study, added, cause):
    folders = [f"lab/{name}" for name in study] + [f"more/{name}" for name in added]
    write_images(tmp_path, [f"{folder}/{n}.png" for folder in folders for n in range(3)])
    assert samples_of(tmp_path / "lab").problems == []
    assert cause in samples_of(tmp_path / "lab", f"data.add=[{tmp_path}/more]").problems[0]


def test_many_problems_give_the_first_few_and_a_count(tmp_path):
    rows = [[f"gone{n}.png", "NILM"] for n in range(5000)]
    text = refusal(samples_of(write_rows(tmp_path / "s.csv", [["image", "label"], *rows])))
    assert "5,001 problems" in text and "row 2:" in text and len(text.splitlines()) < 30
