"""Data whose labels are diagnoses, as `check` and a study of `cases` read it."""

import itertools

import pytest

from papflow.commands.launch import settle
from papflow.data import audit
from papflow.data.grades import first_high_grade
from papflow.data.samples import build_samples
from papflow.specs.errors import PapflowError
from papflow.specs.steps import ListSamples
from tests.helpers import (
    class_folders,
    command,
    samples_of,
    save,
    texture,
    write_images,
    write_rows,
    write_slide,
)


def diagnosed(data, *changes):
    settings = settle(str(data), ["cases"], list(changes), None)
    return build_samples(ListSamples(settings.data, settings.split, settings.seed, True))


@pytest.fixture
def archive(tmp_path):
    """In each class two slides, and three folders of two fields that are numbered alike."""
    for k, name in enumerate(["NILM", "HSIL"]):
        for n in range(2):
            write_slide(tmp_path / f"lab/{name}/s{n}.tif", texture(2 * k + n, size=(600, 600)), 0.5)
        for n in range(6):
            save(tmp_path / f"lab/{name}/case{n // 2}/{n}.png", texture(10 + 6 * k + n))
    return tmp_path / "lab"


def test_check_audits_class_folders_of_slides_and_of_cases(archive):
    printed = command("papflow", "check", archive)
    assert "10 cases of 4 slides and 12 fields: 5 NILM, 5 HSIL" in printed
    assert "with --method cases" in printed
    table = diagnosed(archive).table
    assert (table.groupby("case")[["fold", "label"]].nunique() == 1).all(axis=None)


def test_a_patients_slides_and_fields_are_one_case_with_her_worst_diagnosis(archive):
    files = sorted(file.relative_to(archive) for file in archive.rglob("*.*"))
    rows = [[file, file.parts[0], f"P{k // 2}"] for k, file in enumerate(files)]
    rows[-1][2] = "P0"
    samples = diagnosed(write_rows(archive / "s.csv", [["image", "label", "patient"], *rows]))
    assert "8 cases of 4 slides and 12 fields: 4 NILM, 4 HSIL" in audit.describe(samples, "group")
    assert "several diagnoses, whose worst counts: 1." in audit.describe(samples, "group")


def cases_and_groups(table):
    return table["case"].nunique(), table["unit"].nunique()


@pytest.mark.parametrize("read", [samples_of, diagnosed])
@pytest.mark.parametrize(
    ("form", "expected"),
    [
        ("{c}/00{p}/{i}.png", (12, 6)),  # numbered afresh in each class
        ("P{p}/{c}/{i}.png", (6, 6)),
        ("{c}/Dr {d}/{c}{p}/{i}.png", (12, 3)),
    ],
)
def test_the_innermost_folder_is_the_case_and_the_outermost_the_group(
    tmp_path, read, form, expected
):
    each = itertools.product(["NILM", "HSIL"], range(6), range(2))
    names = [form.format(c=c, p=p, d="ABC"[p % 3], i=i) for c, p, i in each]
    assert cases_and_groups(read(write_images(tmp_path, names)).table) == expected


@pytest.mark.parametrize(
    ("folders", "expected"),
    [
        (["", "", "", "P{}", "P{}"], (8, 8)),
        (["2024-01", "2024-02", "2024-03"] * 2, (12, 3)),
        (["Ann{}", "Bea{}", *["Box {}"] * 4], (12, 6)),
        (["scanned"] * 3, (6, 6)),
    ],
)
def test_a_patients_slides_are_one_case_and_a_months_are_not(tmp_path, folders, expected):
    for k, name in enumerate(["NILM", "HSIL"]):
        for n, folder in enumerate(folders):
            file = tmp_path / name / folder.format(k) / f"{n}.tif"
            write_slide(file, texture(10 * k + n, size=(300, 300)), 0.5)
    assert cases_and_groups(diagnosed(tmp_path).table) == expected


def test_a_slide_whose_fields_have_their_own_labels_is_one_case(tmp_path):
    write_images(tmp_path, names := [f"{k}.png" for k in range(12)])
    rows = [[name, "HSIL" if k % 4 == 0 else "NILM", k // 2] for k, name in enumerate(names)]
    samples = diagnosed(write_rows(tmp_path / "s.csv", [["image", "label", "slide"], *rows]))
    assert "6 cases of 0 slides and 12 fields: 3 NILM, 3 HSIL" in audit.describe(samples, "group")


def test_labels_of_cells_that_lie_among_the_diagnoses_are_used(archive):
    rows = [["image", "x", "y", "label"], ["HSIL/s0.tif", 50, 60, "HSIL"]]
    write_rows(archive / "corrections.csv", rows)
    samples = diagnosed(archive)
    assert (samples.problems, len(samples.table), len(samples.cells)) == ([], 16, 1)


@pytest.mark.parametrize(
    ("grades", "high"),
    [
        ("ASC-US LSIL ASC-H HSIL", 3),
        ("LGSIL HGSIL SCC", 2),
        ("CIN1 CIN2-3 cancer", 2),
        ("light_dysplastic moderate_dysplastic", 2),
        ("precancerous SCC", None),
        ("abnormal SCC", None),
        ("LSIL", None),
    ],
)
def test_high_grade_is_given_only_where_the_names_settle_it(grades, high):
    assert first_high_grade(["NILM", *grades.split()]) == high


def test_a_copied_slide_stays_in_one_fold(archive):
    (archive / "NILM/again.tif").write_bytes((archive / "NILM/s0.tif").read_bytes())
    table = diagnosed(archive).table.set_index("path")
    assert table["unit"]["NILM/again.tif"] == table["unit"]["NILM/s0.tif"]


def test_labels_of_cells_join_their_files(archive):
    rows = [["image", "x", "y", "label"], ["lab/HSIL/s0.tif", 50, 60, "hsil"]]
    rows += [["lab/HSIL/s0.tif", 200, 60, "NILM"], ["lab/HSIL/s0.tif", 300, 60, "dust"]]
    samples = diagnosed(archive, f"data.add=[{write_rows(archive.with_name('cells.csv'), rows)}]")
    assert samples.cells[["across", "grade"]].to_numpy().tolist() == [[50, 1], [200, 0]]
    assert set(samples.table["path"][samples.cells["row"]]) == {"HSIL/s0.tif"}
    assert "only its cells labelled 'dust'" in audit.describe(samples, "group")


@pytest.mark.parametrize(
    ("change", "remedy"),
    [("split.by=image", "split.by to group"), ("data.classes.abnormal=[NILM, HSIL]", "normal and")],
)
def test_what_cannot_be_learnt_is_refused(tmp_path, change, remedy):
    assert remedy in audit.refusal(diagnosed(class_folders(tmp_path), change))


def test_a_damaged_slide_is_named(archive):
    slide = archive / "HSIL/s1.tif"
    slide.write_bytes(slide.read_bytes()[:3000])
    assert "s1.tif" in audit.refusal(diagnosed(archive))


def test_labels_of_cells_alone_are_no_diagnoses(archive):
    sheet = write_rows(archive / "c.csv", [["image", "x", "y", "label"], ["s1.tif", 5, 6, "HSIL"]])
    sheet.write_text(sheet.read_text().replace("s1.tif", "HSIL/s1.tif"))
    with pytest.raises(PapflowError, match=r"data\.add"):
        diagnosed(sheet)
