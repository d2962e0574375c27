import shutil

import numpy as np
import pytest
from PIL import Image

from papflow.data import audit
from tests.helpers import class_folders, command, samples_of, save, texture, write_images

PATIENTS = "data.group_pattern=(?P<patient>[^_]+)_"


def with_sheet(root, header, rows):
    """Each row is the cells that follow the image's name."""
    names = [f"{number}.png" for number in range(len(rows))]
    lines = [f"image,{header}", *(f"{name},{row}" for name, row in zip(names, rows, strict=True))]
    write_images(root, names)
    (root / "sheet.csv").write_text("\n".join(lines))
    return root


def two_classes(count):
    return [(number, ["NILM", "HSIL"][number % 2]) for number in range(count)]


@pytest.mark.parametrize("by", ["group", "image"])
def test_duplicates_share_a_fold(tmp_path, by):
    class_folders(tmp_path, patients=8)
    original = Image.fromarray(texture(99, size=(150, 200)))
    copies = [save(tmp_path / "NILM/z_0.png", original)]
    copies.append(shutil.copy(copies[0], tmp_path / "HSIL/y_0.png"))
    for turn in Image.Transpose:
        copy = original.transpose(turn)
        copy = copy.resize((copy.width * (4 + turn) // 8, copy.height * (4 + turn) // 8))
        copies.append(save(tmp_path / f"NILM/x{turn}_0.jpg", copy, quality=60))
    samples = samples_of(tmp_path, PATIENTS, f"split.by={by}")
    (found,) = audit.copies(samples.table)
    assert sorted(found["location"]) == sorted(map(str, copies))
    assert found["fold"].nunique() == 1
    assert "conflicting labels" in audit.describe(samples, by)


def test_blank_images_are_not_duplicates_of_one_another(tmp_path):
    class_folders(tmp_path)
    for level in (250, 251, 0):
        save(tmp_path / f"NILM/blank{level}.png", np.full((40, 40, 3), level, np.uint8))
    assert audit.copies(samples_of(tmp_path).table) == []


@pytest.mark.parametrize(
    ("header", "ids", "level", "groups"),
    [
        ("patient,slide", lambda n: f"p{n % 10},{n // 10}", "patient", 10),
        ("patient,slide", lambda n: f"{'pP'[n // 10]}{n % 10},", "patient", 10),
        ("patient,slide", lambda n: f"{f'p{n % 10}' * (n > 0)},s{n % 10}", "slide", 10),
        ("patient,slide", lambda n: f"{f'p{n % 10}' * (n > 0)},", "image", 11),
        ("patient", lambda n: f"p{n % 10}" if n else "Unknown", "image", 11),
        ("slide", lambda n: f"s{n % 10}", "slide", 10),
        ("site", lambda n: "A", "image", 20),
    ],
)
def test_the_level_is_the_one_really_split_at(tmp_path, header, ids, level, groups):
    rows = [f"{label},{ids(n)}" for n, label in two_classes(20)]
    dataset = audit.summarise(samples_of(with_sheet(tmp_path, f"label,{header}", rows)), "group")
    assert (dataset.split_level, dataset.groups) == (level, groups)


def test_classes_are_merged_dropped_and_ordered(tmp_path):
    labels = ["SCC", "scc", "SCC", "HSIL", "LSIL", "NILM", "junk"] * 3
    data = with_sheet(tmp_path, "label", labels)
    assert samples_of(data).classes.abnormal == [], "'junk' may be anything"
    known = samples_of(data, "data.classes.drop=[JUNK]").classes
    assert known.names == ["NILM", "LSIL", "HSIL", "SCC"] and known.abnormal == known.names[1:]
    merged = samples_of(
        data, "data.classes.merge={high: [HSIL, scc]}", "data.classes.abnormal=[LSIL, high]"
    )
    assert merged.classes.names == ["junk", "NILM", "LSIL", "high"]
    assert np.bincount(merged.table["y"]).tolist() == [3, 3, 3, 12]
    assert "Did you mean 'LSIL'?" in samples_of(data, "data.classes.drop=[LSL]").problems[0]


def test_a_fixed_test_set_is_kept_unless_it_leaks(tmp_path):
    rows = [f"{label},p{n},{'Test' if n < 4 else 'train'}" for n, label in two_classes(20)]
    table = samples_of(with_sheet(tmp_path, "label,patient,split", rows)).table
    assert ((table["fold"] == 0) == (table["part"] == "test")).all()
    with_sheet(tmp_path, "label,patient,split", [*rows, "NILM,p0,train"])
    (problem,) = samples_of(tmp_path).problems
    assert "0.png (test)" in problem and "20.png (train)" in problem
    assert samples_of(tmp_path, "split.fixed=false").problems == []


def test_a_held_out_site_shares_nothing_with_the_study(tmp_path):
    rows = [f"{label},p{n % 18},{'A' if n < 14 else 'B'}" for n, label in two_classes(20)]
    samples = samples_of(with_sheet(tmp_path, "label,patient,site", rows), "data.holdout_site=b")
    assert set(samples.table["site"]) == {"A"}
    assert sorted(samples.external["patient"]) == ["p14", "p15", "p16", "p17"]


def test_check_lists_all_problems_at_once(tmp_path):
    class_folders(tmp_path)
    write_images(tmp_path, ["rare/a_1.png", "NILM/noid.png"])
    (tmp_path / "NILM/b_1.png").write_text("not an image")
    (tmp_path / "HSIL/c_1.jpg").touch()
    printed = command("papflow", "check", tmp_path, "--set", PATIENTS, ok=False)
    for words in ["NILM/b_1.png", "HSIL/c_1.jpg", "NILM/noid.png", "'rare' has 1"]:
        assert words in printed
    ignore = "data.ignore=[b_1.png, '*.jpg', rare, NILM/noid.png]"
    printed = command("papflow", "check", tmp_path, "--set", PATIENTS, "--set", ignore)
    assert "24 images" in printed and "5 folds, split by patient" in printed


def test_a_pattern_finds_the_studys_patients_in_the_external_set(tmp_path):
    class_folders(tmp_path / "lab")
    for seed, name in enumerate(["NILM/NILM0_9", "NILM/new_0", "HSIL/other_0"], start=100):
        save(tmp_path / f"ext/{name}.png", texture(seed))
    samples = samples_of(tmp_path / "lab", PATIENTS, f"data.external={tmp_path / 'ext'}")
    assert sorted(samples.external["patient"]) == ["new", "other"]


@pytest.mark.parametrize(
    ("extra", "marked", "abnormal"),
    [
        ("SCC", "[]", ["HSIL", "SCC"]),
        ("SCC", "[HSIL]", None),
        ("odd", "[]", None),
        ("odd", "[HSIL]", None),
        ("odd", "[HSIL, odd]", ["HSIL", "odd"]),
        ("benign", "[HSIL]", ["HSIL"]),
    ],
)
def test_an_external_class_is_never_assumed_normal(tmp_path, extra, marked, abnormal):
    class_folders(tmp_path / "lab")
    for seed, name in enumerate(["HSIL", extra], start=100):
        save(tmp_path / f"ext/{name}/a.png", texture(seed))
    settings = [f"data.external={tmp_path / 'ext'}", f"data.classes.abnormal={marked}"]
    samples = samples_of(tmp_path / "lab", *settings)
    assert (None if samples.problems else samples.external_classes.abnormal) == abnormal


@pytest.mark.parametrize(("extra", "abnormal"), [("Adenocarcinoma", 2), ("odd", 0)])
def test_a_class_beside_a_public_layout_is_never_assumed_normal(tmp_path, extra, abnormal):
    folders = ["normal_columnar", "light_dysplastic", extra]
    write_images(tmp_path, [f"{folder}/{n}-1-1.png" for folder in folders for n in range(3)])
    assert len(samples_of(tmp_path).classes.abnormal) == abnormal


def test_odd_names_and_mixed_bit_depths_are_named(tmp_path):
    class_folders(tmp_path)
    save(tmp_path / "NILM/M\udcfcller.png", texture(90))
    for seed, factor in enumerate([16, 16, 257]):
        save(tmp_path / f"NILM/deep{seed}.png", texture(70 + seed)[..., 0] * np.uint16(factor))
    name, depth = samples_of(tmp_path).problems
    assert "rename" in name and depth.startswith("NILM/deep2.png: its values fill 16")
