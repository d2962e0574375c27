"""Data whose labels are diagnoses, as `check` and a study of `cases` read it."""

import pytest

from papflow.commands.launch import settle
from papflow.data import audit
from papflow.data.samples import build_samples
from papflow.specs.errors import PapflowError
from papflow.specs.steps import ListSamples
from tests.helpers import class_folders, command, save, texture, write_rows, write_slide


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
    assert "neither a class nor a Bethesda name" in audit.describe(samples, "group")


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
