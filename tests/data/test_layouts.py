from collections import Counter

import pytest

from papflow.data.layouts import list_folder
from tests.helpers import samples_of


def listed(root, paths, unit="fields", ignore=()):
    for path in paths:
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).touch()
    listing = list_folder(root, unit, list(ignore), slides=False)
    named = [e.path for e in listing.entries] + [p for p, _ in listing.ignored + listing.left_out]
    assert sorted(named) == sorted(paths), "every file is accounted for, once"
    return listing


def test_class_folders_among_clutter(tmp_path):
    used = ["a/1.png", "a/deep/2.JPG", "b/3-d.png", "b/3.tif"]
    clutter = ["a/._1.png", "a/Thumbs.db", "__MACOSX/a/1.png", "a/notes.txt", "a/1_mask.png"]
    clutter += ["masks/1.png", "b/masks/3.png", "b/old/4.png", "b/5.heic", "cover.png"]
    listing = listed(tmp_path, used + clutter, ignore=["*/old"])
    assert {e.path: e.label for e in listing.entries} == {path: path[0] for path in used}
    assert listing.entries[0].mask == tmp_path / "a/1_mask.png"
    assert [path for path, _ in listing.left_out] == ["b/5.heic", "cover.png"]


@pytest.mark.parametrize("shape", ["{part}/{label}", "{label}/{part}", "set/v1/{part}/{label}"])
def test_train_and_test_folders_are_not_classes(tmp_path, shape):
    parts = {"Training_set": "train", "val": "validation", "test": "test"}
    expected = {
        shape.format(part=folder, label=label) + "/1.png": (label, part)
        for folder, part in parts.items()
        for label in "ab"
    }
    assert {e.path: (e.label, e.part) for e in listed(tmp_path, expected).entries} == expected


@pytest.mark.parametrize("shape", ["im_{0}", "im_{0}/im_{0}"])
def test_sipakmed(tmp_path, shape):
    files = ["001.bmp", "001_cyt01.dat", "CROPPED/001_01.bmp", "CROPPED/001_02.bmp"]
    paths = [f"{shape.format(c)}/{file}" for c in ("Parabasal", "Dyskeratotic") for file in files]
    fields = listed(tmp_path, paths).entries
    assert [(e.file.name, e.label) for e in fields] == [
        ("001.bmp", "Dyskeratotic"),
        ("001.bmp", "Parabasal"),
    ]
    cells = listed(tmp_path, paths, "cells").entries
    assert Counter(e.parent for e in cells) == {"Parabasal/001": 2, "Dyskeratotic/001": 2}


def test_herlev(tmp_path):
    top = "smear2005/New database pictures"
    names = ["normal_columnar/11-12-001", "light_dysplastic/11-13-001"]
    listing = listed(tmp_path, [f"{top}/{n}{end}" for n in names for end in (".BMP", "-d.bmp")])
    assert [(e.label, e.parent, e.mask.name) for e in listing.entries] == [
        ("light_dysplastic", "11", "11-13-001-d.bmp"),
        ("normal_columnar", "11", "11-12-001-d.bmp"),
    ]


def test_lbc(tmp_path):
    paths = [f"Squamous cell carcinoma/{n}" for n in ("SCC_1 (1).jpg", "scc_1 (2).jpg", "R.csv")]
    listing = listed(tmp_path, [*paths, "Negative for Intraepithelial malignancy/NL_1_ (1).jpg"])
    assert [e.slide for e in listing.entries] == ["nl_1_", "scc_1", "scc_1"]


@pytest.mark.parametrize(
    ("name", "unit", "images", "ids", "abnormal", "folds"),
    [
        ("sipakmed", "cells", 1141, 520, 2, 5),
        ("herlev", "fields", 707, 250, 4, 5),
        ("lbc", "fields", 950, 61, 3, 4),
    ],
)
def test_real_sets(real_data, name, unit, images, ids, abnormal, folds):
    samples = samples_of(real_data / name, f"data.unit={unit}")
    table = samples.table
    assert samples.problems == samples.left_out == []
    assert (len(table), len(samples.classes.abnormal)) == (images, abnormal)
    by_id = table.groupby(table["parent"] + table["slide"])["fold"].nunique()
    assert (len(by_id), by_id.max(), table["fold"].nunique()) == (ids, 1, folds)
    assert table["unit"].nunique() > 0.95 * ids, "look-alikes must not be taken for duplicates"


def test_the_level_of_the_class_folders(tmp_path):
    def paths(classes):
        return [f"P{n}/{label}/1.png" for n in range(3) for label in classes]

    assert {e.label for e in listed(tmp_path / "a", paths(["HSIL", "NILM"])).entries} == {
        "HSIL",
        "NILM",
    }
    assert "outer folders" in listed(tmp_path / "b", paths(["x", "y"])).problems[0]
