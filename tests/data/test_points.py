import json

import pytest
from PIL import ExifTags, Image

from papflow.data.audit import summarise
from papflow.data.sheet import read_sheet
from tests.helpers import draw_field, samples_of, save, write_rows, write_slide

HEADER = ["image", "x", "y", "label"]


@pytest.fixture
def rows(tmp_path):
    rows = []
    for seed in range(4):
        image, cells = draw_field(seed)
        save(tmp_path / f"lab/images/{seed}.png", image)
        rows += [[f"{seed}.png", *cell] for cell in cells]
    return rows


def cells_of(samples):
    assert samples.problems == []
    return samples.table[["path", "across", "down", "label", "digest", "fold"]].to_numpy().tolist()


def sheet(tmp_path, rows, *settings, header=HEADER):
    return samples_of(write_rows(tmp_path / "lab/cells.csv", [header, *rows]), *settings)


def feature(kind, coordinates, label, **more):
    properties = {"classification": {"name": label}} if label else {}
    geometry = {"type": kind, "coordinates": coordinates}
    return {"type": "Feature", "geometry": geometry, "properties": properties | more}


def test_a_sheet_crics_layout_and_geojson_give_one_table(tmp_path, rows):
    plain = sheet(tmp_path, rows)
    assert len(plain.table) == 48 and plain.table.groupby("path")["fold"].nunique().max() == 1
    header = ["image_doi", "cell_id", "image_filename", "nucleus_x", "nucleus_y", "bethesda_system"]
    cric = sheet(tmp_path, [["", "", *row] for row in rows[::-1]], header=header)
    assert (cric.layout, cells_of(cric)) == ("CRIC", cells_of(plain))

    (tmp_path / "lab/cells.csv").unlink()
    for seed in range(4):
        own = [row[1:] for row in rows if row[0] == f"{seed}.png"]
        features = [feature("Point", [x, y], label) for x, y, label in own[:4]]
        features += [feature("MultiPoint", [[x, y]], label) for x, y, label in own[4:8]]
        for x, y, label in own[8:]:
            ring = [[x - 9, y - 9], [x, y - 9], [x + 9, y - 9], [x + 9, y + 9], [x - 9, y + 9]]
            features.append(feature("Polygon", [[*ring, ring[0]]], label))
        features += [feature("Point", [5, 5], None)]
        features += [feature("Point", [9, 9], "HSIL", name="papflow: HSIL")]
        features += [feature("Polygon", [[[0, 0], [900, 0], [0, 900], [0, 0]]], "Tumor")]
        (tmp_path / f"lab/{seed}.geojson").write_text(json.dumps({"features": features}))
    qupath = samples_of(tmp_path / "lab")
    assert cells_of(qupath) == cells_of(plain)
    assert sum("model-labelled" in reason for _, reason in qupath.ignored) == 4


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        (["0.png", 900, 5, "NILM", ""], "outside its 512×384"),
        (["0.png", "", 5, "NILM", ""], "x is ''"),
        (["0.png", "1,024", 5, "NILM", ""], "thousands"),
        (["0.png", 5, 5, "NILM", 0.5], "1.png: it has no microns per pixel"),
    ],
)
def test_bad_points(tmp_path, rows, row, cause):
    assert cause in " ".join(sheet(tmp_path, [*rows, row], header=[*HEADER, "mpp"]).problems)


def test_a_slide_brings_its_own_scale(tmp_path, rows):
    write_slide(tmp_path / "lab/s.tif", draw_field(9)[0], 0.5)
    table = sheet(tmp_path, [*rows, ["s.tif", 70, 70, "NILM"]], "data.mpp=0.25").table
    assert table.groupby("path")["zoom"].first().tolist() == [1, 1, 1, 1, 2]


def test_an_added_sheet_corrects_a_label_and_keeps_the_patient(tmp_path, rows):
    _, x, y, label = rows[0]
    other, file = {"NILM": "HSIL", "HSIL": "NILM"}[label], tmp_path / "lab/images/0.png"
    more = write_rows(
        tmp_path / "more.csv", [HEADER, [file, x + 3, y, other], [file, 9, 9, "NILM"]]
    )
    rows = [[*row, f"P{row[0]}"] for row in rows]
    samples = sheet(tmp_path, rows, f"data.add=[{more}]", header=[*HEADER, "patient"])
    table = samples.table
    assert (len(table), samples.group_level) == (49, "patient")
    assert table["label"][(table["across"] == x + 3) & (table["down"] == y)].tolist() == [other]


@pytest.mark.parametrize("way", ["pattern", "added", "copy"])
def test_whatever_ties_two_fields_together_keeps_them_in_one_group(tmp_path, rows, way):
    header, settings, folder = HEADER, [], tmp_path / "lab/images"
    if way == "pattern":
        (folder / "1.png").rename(folder / "0b.png")
        rows, settings = (
            [[row[0].replace("1", "0b"), *row[1:]] for row in rows],
            ["data.group_pattern=(.)"],
        )
    elif way == "added":
        more = [[*HEADER, "patient"], *([folder / f"{k}.png", 9, 9, "NILM", "ann"] for k in (0, 1))]
        settings = [f"data.add=[{write_rows(tmp_path / 'more.csv', more)}]"]
    else:
        (folder / "1.png").write_bytes((folder / "0.png").read_bytes())
        rows = [[name, x // 2 if name == "1.png" else x, y, c, name] for name, x, y, c in rows]
        header = [*HEADER, "patient"]
    assert sheet(tmp_path, rows, *settings, header=header).table["unit"].nunique() == 3


def test_another_labs_field_of_the_same_name_is_new(tmp_path, rows):
    image, cells = draw_field(50)
    save(tmp_path / "other/images/0.png", image)
    write_rows(tmp_path / "other/cells.csv", [HEADER, *(["0.png", *cell] for cell in cells)])
    assert len(sheet(tmp_path, rows, f"data.external={tmp_path / 'other'}").external) == 12


def test_points_on_a_turned_photograph_are_refused(tmp_path, rows):
    (exif := Image.Exif())[ExifTags.Base.Orientation] = 3
    save(tmp_path / "lab/phone.jpg", draw_field(9)[0], exif=exif)
    assert "EXIF" in sheet(tmp_path, [*rows, ["phone.jpg", 9, 9, "NILM"]]).problems[0]


def test_no_screener_is_trained_if_the_test_set_has_one_side_only(tmp_path, rows):
    rows = [[*row, "test" * (row[0] == "0.png")] for row in rows if row[::3] != ["0.png", "NILM"]]
    samples = sheet(tmp_path, rows, header=[*HEADER, "split"])
    assert samples.problems == [] and not summarise(samples, "group").screenable


def test_text_that_we_guarded_reads_back_as_it_was(tmp_path):
    file = write_rows(tmp_path / "a.csv", [["image", "label"], ["a.png", "'=1+1"]])
    assert read_sheet(file).rows[2]["label"] == "=1+1"


def test_cric(real_data):
    samples = samples_of(real_data / "cric")
    assert samples.classes.abnormal == ["ASC-US", "LSIL", "ASC-H", "HSIL", "SCC"]
    assert (samples.problems, samples.table["unit"].nunique()) == ([], 169)
