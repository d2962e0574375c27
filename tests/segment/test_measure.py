import json
import shutil

import numpy as np
import pytest
from PIL import Image
from shapely.geometry import shape
from skimage import color, draw, feature
from skimage import measure as reference

from papflow.data.demo import draw_cell
from papflow.segment.draw import geojson
from papflow.segment.measure import NAMES, measure
from papflow.segment.scheme import tidy
from tests.helpers import command, rows_of, save, texture

IMAGE = texture(0, (170, 110, 190), (200, 200))


def test_size_and_shape_of_known_figures():
    mask = np.zeros((200, 200), np.uint8)
    mask[draw.disk((100, 100), 80)] = 1
    mask[draw.ellipse(100, 120, 15, 30, rotation=0.5)] = 2
    values = measure(IMAGE, mask, mpp=0.5)
    assert list(values) == NAMES
    expected = {
        "cell_area": np.pi * 40**2,
        "cell_perimeter": np.pi * 80,
        "cell_roundness": 1,
        "nucleus_major_axis": 30,
        "nucleus_minor_axis": 15,
        "nucleus_to_cytoplasm": 450 / (6400 - 450),
        "nucleus_to_cell": 450 / 6400,
        "nucleus_offset": 0.25,
        "nucleus_eccentricity": reference.regionprops(mask)[1].eccentricity,
    }
    assert {name: values[name] for name in expected} == pytest.approx(expected, rel=0.01)


def test_colour_and_texture_agree_with_scikit_image():
    mask = np.ones((200, 200), np.uint8)
    mask[50:150, 50:150] = 2
    values, lab = measure(IMAGE, mask), color.rgb2lab(IMAGE[50:150, 50:150])
    ours = [values[f"nucleus_{name}"] for name in ("lightness", "a", "b")]
    assert ours == pytest.approx(lab.mean(axis=(0, 1)), abs=0.3)
    levels = (lab[..., 0] * 0.32).astype(np.uint8)
    counts = feature.graycomatrix(levels, [1], [0, np.pi / 2], 32, symmetric=True)
    for name in ("contrast", "homogeneity"):
        expected = feature.graycoprops(counts, name).mean()
        assert values[f"nucleus_{name}"] == pytest.approx(expected, rel=0.03)


@pytest.mark.parametrize("seed", range(30))
def test_geojson_is_valid_however_ragged_the_mask(seed):
    rng = np.random.default_rng(seed)
    mask = tidy(rng.random((12, 15)) < 0.5, rng.random((12, 15)) < 0.2)
    (cell,) = json.loads(json.dumps(geojson(mask, {"a": np.nan}), allow_nan=False))["features"]
    assert cell["properties"] == {"objectType": "cell", "measurements": {}}
    for key, region in [("geometry", mask > 0), ("nucleusGeometry", mask == 2)]:
        polygon = shape(cell[key])
        assert polygon.is_valid and polygon.exterior.is_ccw and polygon.area >= region.sum()


def test_geojson_follows_the_pixels_edges():
    mask = np.zeros((9, 9), np.uint8)
    mask[0:4, 2:9] = 1
    polygon = shape(geojson(mask, {})["features"][0]["geometry"])
    assert (polygon.bounds, polygon.area) == ((2, 0, 9, 4), 28)


def test_the_command_writes_a_row_for_every_file(tmp_path):
    rng = np.random.default_rng(1)
    image, truth = draw_cell("LSIL", np.ones(3), rng)
    data, out = tmp_path / "in", tmp_path / "out"
    for name in ("deep/cell.png", "deep/cell.tif"):
        save(data / name, image)
    save(data / "blank.png", np.full((80, 80, 3), 235, np.uint8))
    speck = np.full((24, 24, 3), 235, np.uint8)
    speck[11:13, 11:13] = 20
    save(data / "speck.png", speck)
    tiles = [[draw_cell("LSIL", np.ones(3), rng)[0] for _ in range(6)] for _ in range(5)]
    save(data / "field.png", np.vstack([np.hstack(row) for row in tiles]))
    (data / "broken.jpg").write_text("no image")

    command("papflow", "segment", data, "--out", out, "--mpp", "0.5")
    rows = {row["path"].rpartition("/")[2]: row for row in rows_of(out / "cells.csv")}
    assert {name: row["status"] for name, row in rows.items()} == {
        **dict.fromkeys(["cell.png", "cell.tif"], "ok"),
        **dict.fromkeys(["blank.png", "speck.png", "field.png"], "flagged"),
        "broken.jpg": "unreadable",
    }
    assert rows["speck.png"]["nucleus_area"] == "" and "field" in rows["field.png"]["reason"]
    mask = np.asarray(Image.open(out / "masks/deep/cell.png"))
    assert (mask == truth).mean() > 0.95
    assert float(rows["cell.png"]["nucleus_area"]) == (mask == 2).sum() / 4
    assert rows["cell.tif"]["mask"] == "masks/deep/cell~2.png"
    assert (out / "overlays/deep/cell.jpg").exists() and (
        out / "geojson/deep/cell.geojson"
    ).exists()

    first = rows_of(out / "cells.csv")
    shutil.rmtree(data / "deep")
    command("papflow", "segment", save(tmp_path / "deep/cell.png", image[::-1]), "--out", out)
    *kept, added = rows_of(out / "cells.csv")
    assert kept == first and (added["status"], added["unit"]) == ("ok", "pixel")
    assert (np.asarray(Image.open(out / "masks/deep/cell.png")) == mask).all()
    assert "not from papflow" in command("papflow", "segment", out, "--out", data, ok=False)
