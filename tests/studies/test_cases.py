"""A miniature study of diagnoses, on synthetic slides and fields; then its model at work."""

import re
import shutil

import numpy as np
import pytest
import yaml
from sklearn.metrics import roc_auc_score

from papflow.data.demo_cases import draw_cells, write_cases
from papflow.io.files import read_json, walk
from papflow.specs.params import HOME
from tests.helpers import (
    browser_page,
    command,
    quick_methods,
    rows_of,
    save,
    write_rows,
    write_slide,
)

GRADES = ["NILM", "LSIL", "HSIL"]
RUN = ["papflow", "run", "data", "--out", "out", "--params", "params.yaml"]


@pytest.fixture(scope="module")
def study(tmp_path_factory, tiny_convnext):
    """The normal patients are all from one site, and the last six are the external set."""
    root = tmp_path_factory.mktemp("cases") / "Ann's lab (2)"
    write_cases(root / "data", patients=36, cells=24)
    rows = [[*row.values()] for row in rows_of(root / "data/samples.csv")]
    site = ["far" if row[2] >= "P030" else "A" if row[1] == "NILM" else "B" for row in rows]
    rows = [[*row, own] for row, own in zip(rows, site, strict=True)]
    write_rows(root / "data/samples.csv", [["image", "label", "patient", "mpp", "site"], *rows])
    for name in ("P035_1.png", "P035_2.png"):  # bare glass
        save(root / "data" / name, np.full((160, 480, 3), 240 + int(name[5]), np.uint8))
    labels = [["data/P003_1.png", x, 40, "NILM"] for x in range(40, 480, 80)]
    write_rows(root / "cells.csv", [["image", "x", "y", "label"], *labels])
    methods = quick_methods(tiny_convnext)
    methods["cases"] = {"cases": {}, "sizes": [32], "networks": methods["probe"]["networks"]}
    data = {"holdout_site": "far", "add": [str(root / "cells.csv")]}
    params = {"run": ["cases"], "split": {"folds": 3, "runs": 1}, "data": data, "methods": methods}
    (root / "params.yaml").write_text(yaml.safe_dump(params | {"device": "cpu"}))
    (root / "printed").write_text(command(*RUN, cwd=root))
    return root


def answers(study):
    return {
        row["case"]: row for row in rows_of(study / "out/cases.csv") if row["method"] == "cases"
    }


def p_of(rows):
    return np.array([[float(row[f"p_{name}"]) for name in GRADES] for row in rows])


@pytest.fixture(scope="module")
def screened(study):
    """The test cases, and a damaged file, by a model that has been moved."""
    shutil.copytree(study / "out/models/cases", study / "moved")
    rows = [row for row in rows_of(study / "data/samples.csv") if row["patient"] in answers(study)]
    rows = [[f"data/{row['image']}", row["patient"], row["mpp"]] for row in rows]
    (study / "broken.png").write_text("no image")
    rows += [["broken.png", "Q1", 0.5], ["data/P030.tiff", "P030", 0.5]]
    write_rows(study / "new.csv", [["image", "patient", "mpp"], *rows])
    command("papflow", "screen", "moved", "new.csv", "--out", "here", cwd=study)
    return study / "here"


def test_the_figures_are_those_of_the_cases(study):
    rows, ours = answers(study).values(), read_json(study / "out/metrics.json")["cases"]
    y, p = np.array([GRADES.index(row["label"]) for row in rows]), p_of(rows)
    referred = np.array([row["referred"] == "True" for row in rows])
    assert ours["abnormal_auc"] == pytest.approx(roc_auc_score(y > 0, 1 - p[:, 0]), abs=1e-5)
    assert ours["high_grade_auc"] == pytest.approx(roc_auc_score(y > 1, p[:, 2]), abs=1e-5)
    assert ours["abnormal_sensitivity"] == pytest.approx(referred[y > 0].mean(), abs=1e-5)
    assert ours["abnormal_auc"] > 0.9 and ours["external_abnormal_auc"] > 0.8
    methods = {row["method"] for row in rows_of(study / "out/cases.csv")}
    assert methods == {"cases", "mean pooling", "attention pooling", "colour", "probe"}


def test_a_site_that_gives_the_diagnosis_away_is_told(study):
    printed = (study / "printed").read_text()
    assert "Caution: The site alone tells abnormal cases" in printed
    assert "The number of cells alone" not in printed and "typical abnormal" not in printed
    assert re.search("[1-6] of 6 labels of cells", printed)


def test_every_external_case_has_a_row_and_one_with_no_cells_is_told(study):
    rows = {row["group"]: row for row in rows_of(study / "out/external.csv")}
    assert [*rows] == [f"P0{k}" for k in range(30, 36)]
    assert [rows["P035"][key] for key in ("refused", "predicted", "referred")] == [
        "no cells",
        "",
        "True",
    ]
    assert rows["P032"]["label"] == "HSIL" and float(rows["P032"]["p_NILM"]) < 0.5
    assert "No cell was found in 1 external" in (study / "printed").read_text()


def test_a_case_far_larger_than_those_it_learnt_from_gets_no_grade(study):
    cells = draw_cells(["NILM"] * 400, 20, 1, np.random.default_rng(0))
    save(study / "large.png", cells)
    command("papflow", "screen", "out/models/cases", "large.png", "--mpp=0.5", "--out=l", cwd=study)
    (row,) = rows_of(study / "l/cases.csv")
    assert (row["status"], row["predicted"], row["referred"]) == ("ranked", "", "")
    assert "learnt from cases of" in row["reason"]


def test_screening_gives_the_probabilities_that_evaluation_gave(study, screened):
    theirs, ours = answers(study), {row["case"]: row for row in rows_of(screened / "cases.csv")}
    assert p_of(ours[name] for name in theirs) == pytest.approx(p_of(theirs.values()), abs=2e-3)
    assert all(ours[name]["referred"] == row["referred"] for name, row in theirs.items())
    assert (ours["Q1"]["status"], ours["Q1"]["predicted"]) == ("cannot assess", "")


def test_jobs_screen_as_one_process_does_and_a_new_slide_costs_only_itself(study, screened):
    words = ["--out", "jobs", "--profile", HOME / "profiles/default", "--device", "cpu"]
    printed = command("papflow", "screen", "moved", "new.csv", *words, cwd=study)
    assert "broken.png: it is damaged" in printed
    for name in ("cases.csv", "cells.csv", "review.html", "geojson/P030.geojson"):
        assert (study / "jobs" / name).read_bytes() == (screened / name).read_bytes()
    printed = command("papflow", "screen", "moved", "new.csv", "data/P020.tiff", *words, cwd=study)
    assert len(re.findall("done in", printed)) == 1


def test_the_report_shows_the_cells_and_names_no_patient(study):
    for file in [study / "out/report.html", *walk(study / "out/models")]:
        assert not re.search(rb"Ann's|[>\",]P0\d\d[<\",_.]", file.read_bytes()), file
    with browser_page() as page:
        page.goto((study / "out/report.html").as_uri())
        text = page.inner_text("body")
        for words in ["HSIL: high grade", "attention pooling", "External cases"]:
            assert words in text
        assert "nan" not in text.split()
        assert page.locator(".cases figure").count() == len(answers(study))
        assert page.evaluate("[...document.images].every(i => i.naturalWidth)")


def test_a_study_that_grows_finds_only_the_new_files_cells(study):
    rng = np.random.default_rng(9)
    write_slide(study / "data/new.tif", draw_cells(["NILM"] * 64, 8, 1, rng), 0.5)
    with (study / "data/samples.csv").open("a") as sheet:
        sheet.write("new.tif,NILM,R1,0.5,A\n")
    assert len(re.findall("^find_cells .*", command(*RUN, "--", "-n", cwd=study), re.M)) == 1


def test_a_method_of_fields_refuses_slides(study):
    words = ["--method", "cases", "--method", "quick"]
    assert "Run only the method cases" in command(*RUN, *words, cwd=study, ok=False)
    check = ["papflow", "check", "data", "--params", "params.yaml", *words]
    assert "Run only the method cases" in command(*check, cwd=study, ok=False)
