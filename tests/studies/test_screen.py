"""A miniature study of labelled points, then its screener on fields and slides."""

import json
import re
import time

import cv2
import numpy as np
import pytest
import shapely
import tifffile
from scipy.spatial.distance import cdist

from tests.helpers import (
    browser_page,
    command,
    draw_field,
    kill,
    predictions_of,
    rows_of,
    samples_of,
    save,
    start,
    write_points_study,
    write_rows,
    write_slide,
)

ODD = "=1+1 <script>alert(1)<!--"
RUN = ["papflow", "run", "lab", "--out", "out", "--params", "params.yaml"]
# On the borders of the slide's tiles, on their corner, and far from them.
BORDERS = [(800 + step, 100 + 110 * k, "NILM") for k, step in enumerate([-9, -2, 0, 3, 8])]
BORDERS += [(800, 800, "HSIL"), (300, 799, "HSIL"), (1300, 802, "NILM"), (1400, 1400, "HSIL")]


@pytest.fixture(scope="module")
def root(tmp_path_factory, tiny_convnext):
    root = tmp_path_factory.mktemp("screen") / "Ann's lab (2)"
    write_points_study(root, tiny_convnext, 30, steps=100)
    assert "false flags for every 1,000" in command(*RUN, cwd=root)
    return root


@pytest.fixture(scope="module")
def batch(root):
    save(root / f"new/{ODD}/a.png", draw_field(100)[0])
    calm = [(x, y, "NILM") for x, y, _ in draw_field(101)[1]]
    save(root / "new/calm/a.png", draw_field(101, cells=calm)[0])
    save(root / "new/blurred/a.png", cv2.GaussianBlur(draw_field(102)[0], (0, 0), 8))
    save(root / "new/glass.png", np.full((300, 300, 3), 240, np.uint8))
    slide = cv2.resize(draw_field(103, (1600, 1600), BORDERS)[0], None, fx=2, fy=2)
    whole = write_slide(root / "new/slide.tif", slide, 0.125).read_bytes()
    with tifffile.TiffFile(root / "new/slide.tif") as file:  # in the level that is read
        hole = file.pages[1].dataoffsets[-1]
    (root / "new/damaged.tif").write_bytes(whole[:hole] + bytes(20) + whole[hole + 20 :])
    (root / "new/calm/scan.log").write_text("no picture, and no reason to doubt the case")
    (root / "new/broken.svs").write_text("no slide")
    assert "Cannot read new/broken.svs" in screen(root, "new", "--out", "screened")
    return root / "screened"


def screen(root, *words, ok=True):
    return command("papflow", "screen", "out/models/screener", *words, cwd=root, ok=ok)


def pictures_in(out):
    return set(re.findall('data:image[^"]+', (out / "review.html").read_text()))


def points(rows):
    return np.array([[float(row["x"]), float(row["y"])] for row in rows])


def test_screen_finds_what_evaluation_found_and_the_unlabelled_cells_too(root):
    tested = rows_of(root / "out/detections.csv")
    files = list(dict.fromkeys(row["path"] for row in tested))
    screen(root, *(f"lab/{file}" for file in files), "--mpp", 0.25, "--out", "again")
    found = rows_of(root / "again/cells.csv")
    for file in files:
        ours, theirs = (
            sorted(
                [int(r["x"]), int(r["y"]), float(r["p_abnormal"])]
                for r in rows
                if r["path"] == name
            )
            for rows, name in [(found, f"lab/{file}"), (tested, file)]
        )
        assert np.array(ours) == pytest.approx(np.array(theirs), abs=1e-4)
        truth = [cell[:2] for cell in draw_field(int(file[:-4]))[1]]
        assert len(ours) <= 14 and cdist(truth, np.array(ours)[:, :2]).min(axis=1).max() < 16


def test_the_figures_are_those_of_the_detections(root):
    found, flagged, false = rows_of(root / "out/detections.csv"), [], 0
    for cell in predictions_of(root / "out", "quick"):
        own = [row for row in found if row["path"] == cell["path"]]
        distance = cdist(points([cell]), points(own))[0]
        hit = distance.min() <= 16 and own[distance.argmin()]["flagged"] == "True"
        flagged += [hit] if cell["label"] == "HSIL" else []
        false += hit and cell["label"] == "NILM"
    verdict = (root / "out/report.html").read_text().partition('id="verdict">')[2]
    missed = f"missed {flagged.count(False)} of {len(flagged)} abnormal cells"
    assert f"{missed}, and falsely flagged {false} of" in verdict.partition("</p>")[0]
    ours = json.loads((root / "out/metrics.json").read_text())["quick"]
    assert ours["screener_sensitivity"] == pytest.approx(np.mean(flagged), abs=1e-5)
    table = {(r["cells"], r["metric"]): r for r in rows_of(root / "out/tables/screening.csv")}
    assert float(table["HSIL", "flagged"]["value"]) == pytest.approx(np.mean(flagged), abs=1e-5)
    assert np.mean(flagged) > 0.8 and float(table["NILM", "flagged"]["value"]) < 0.2


def test_a_slide_is_rescaled_and_a_cell_on_a_border_counts_once(batch):
    rows = [row for row in rows_of(batch / "cells.csv") if row["case"] == "slide.tif"]
    distance = cdist(2 * np.array([cell[:2] for cell in BORDERS]), points(rows))
    assert len(rows) == len(BORDERS) and distance.min(axis=1).max() < 16
    assert [rows[i]["predicted"] for i in distance.argmin(axis=1)] == [c[2] for c in BORDERS]
    features = json.loads((batch / "geojson/slide.geojson").read_text())["features"]
    for feature, row in zip(features, rows, strict=True):
        ring, area = shapely.geometry.shape(feature["geometry"]), float(row["area_um2"])
        assert ring.is_valid and ring.contains(shapely.Point(points([row])[0]))
        assert ring.area * 0.125**2 == pytest.approx(area, rel=0.02)
        assert feature["properties"]["measurements"]["area_um2"] == area
        # The drawn nuclei have radii of 14 to 17, and of 6 to 8, quarters of a micron.
        abnormal = row["predicted"] == "HSIL"
        assert (30 < area < 65) if abnormal else (3 < area < 18)
        assert (float(row["relative_area"]) > 2.5) == abnormal


def test_cases_are_ranked_and_those_that_cannot_be_read_say_why(batch):
    cases = {row["case"]: row for row in rows_of(batch / "cases.csv")}
    assert int(cases[f"'{ODD}"]["rank"]) < int(cases["calm"]["rank"])
    assert {name for name, row in cases.items() if not row["reason"]} == {f"'{ODD}", "calm"}
    ranked = {name for name, row in cases.items() if row["status"] == "ranked"}
    assert ranked == {f"'{ODD}", "calm", "slide.tif"}  # it has few cells, but abnormal ones
    assert "but some look abnormal" in cases["slide.tif"]["reason"]
    assert "damaged (" in cases["damaged.tif"]["reason"]
    assert 0 < float(cases["damaged.tif"]["share_read"]) < 1
    assert cases["glass.png"]["cells"] == "0" and int(cases["damaged.tif"]["flagged"]) > 0
    assert "it is blurred" in cases["blurred"]["reason"] and cases["blurred"]["readable"] == "0"


def test_the_study_started_from_the_starter_and_says_so(root):
    card = (root / "out/models/screener/README.md").read_text()
    assert "100 steps from the starter's weights" in card and "CRIC" in card and "BTTFA" in card


def test_batches_add_up_even_when_the_first_ones_files_are_gone(root, tmp_path):
    for day, seed in [("monday", 5), ("tuesday", 6)]:
        file = save(tmp_path / day / "a.png", draw_field(seed)[0])
        screen(root, file, "--out", out := tmp_path / "out")
        if day == "monday":
            first, pictures = rows_of(out / "cells.csv"), pictures_in(out)
            file.unlink()
    assert rows_of(out / "cells.csv")[: len(first)] == first and pictures_in(out) > pictures
    assert len({row["case"] for row in rows_of(out / "cases.csv")}) == 2
    assert len(list(out.glob("geojson/*"))) == 2


def test_a_files_own_scale_wins_unless_another_is_forced(root, tmp_path):
    image, cells = draw_field(5)
    file = write_slide(tmp_path / "a.tif", cv2.resize(image, None, fx=2, fy=2), 0.125)
    assert "--force-mpp" in screen(root, file, "--out", tmp_path / "own", "--mpp", 0.25)
    screen(root, file, "--out", tmp_path / "forced", "--mpp", 0.25, "--force-mpp")
    own, forced = (rows_of(tmp_path / name / "cells.csv") for name in ("own", "forced"))
    assert cdist(2 * np.array([cell[:2] for cell in cells]), points(own)).min(axis=1).max() < 16
    assert len(own) <= len(cells) + 2 and own != forced


def test_a_killed_batch_goes_on_where_it_was(root, tmp_path):
    words = ["screen", "out/models/screener", "lab", "--out"]
    command("papflow", *words, tmp_path / "whole", cwd=root)
    process = start(*words, tmp_path / "killed", cwd=root)
    while len(done := [f for f in tmp_path.glob("killed/*/*.tiles") if f.stat().st_size]) < 2:
        assert process.poll() is None
        time.sleep(0.002)
    kill(process)
    assert not (tmp_path / "killed/cells.csv").exists()
    done[0].write_bytes(done[0].read_bytes()[:200])  # an entry that was cut short
    done[1].write_bytes(done[1].read_bytes().replace(b"False, 'shape'", b"False,\t'shape'"))
    screen(root, "lab/9.png", "--out", tmp_path / "killed")  # another batch in between
    command("papflow", *words, tmp_path / "killed", cwd=root)
    assert b"\t'shape'" in done[1].read_bytes()
    killed, whole = (
        sorted([*(row | {"case": ""}).values()] for row in rows_of(tmp_path / name / "cells.csv"))
        for name in ("killed", "whole")
    )
    assert killed == whole


def test_two_sheets_patients_are_not_merged_against_their_details(root, tmp_path):
    for site in "AB":
        rows = [["image", "patient", "site"], [root / f"lab/{ord(site) % 2}.png", 1, site]]
        write_rows(tmp_path / f"{site}.csv", rows)
    screen(root, tmp_path / "A.csv", "--out", tmp_path / "out")
    assert "differ in 'site'" in screen(
        root, tmp_path / "B.csv", "--out", tmp_path / "out", ok=False
    )


def test_the_review_page_in_a_browser(root, batch, tmp_path):
    cases = rows_of(batch / "cases.csv")
    with browser_page() as page:
        events = []
        for kind in ("console", "pageerror", "dialog"):
            page.on(kind, lambda event: events.append(event))
        page.on("request", lambda request: events.append(request.url[:5]))
        page.goto((batch / "review.html").as_uri())
        listed = page.locator("#cases b").all_inner_texts()
        assert listed == [f"{row['rank']}. {row['case'].lstrip(chr(39))}" for row in cases]
        assert "LSIL" in page.inner_text("#unseen") and "HSIL" not in page.inner_text("#unseen")
        for row in cases:
            assert row["reason"] in page.inner_text("#reason")
            if ODD in row["case"]:
                assert "high-grade squamous" in page.inner_text("#verdict")
                page.keyboard.press("ArrowRight")
                page.keyboard.press("1")
                place = page.inner_text("#where")
                page.keyboard.press("f")
                assert page.locator("#gallery button").count() == int(row["flagged"])
                page.select_option("#filter", "labelled by me")
                assert page.locator("#gallery .mine").all_inner_texts() == ["✓ NILM"]
                page.select_option("#filter", "all")
            if row["case"] == "blurred" and int(row["cells"]):
                assert "so its probabilities mean little" in page.inner_text("#verdict")
            page.keyboard.press("ArrowDown")
        with page.expect_download() as download:
            page.keyboard.press("s")
        download.value.save_as(sheet := tmp_path / "corrections.csv")
        page.reload()
        assert page.inner_text("#save") == "Save 1 label"
        assert page.evaluate("[...document.images].every(i => i.naturalWidth)")
        for width in (1400, 400):
            page.set_viewport_size({"width": width, "height": 800})
            assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert set(events) <= {"file:", "data:", "blob:"}

    (saved,) = rows_of(sheet)
    assert f"at {saved['x']}, {saved['y']}" in place and saved["slide"] == f"'{ODD}"
    samples = samples_of(root / "lab", f'data.add=["{sheet}"]', "data.mpp=0.25")
    added = samples.table[samples.table["slide"] == ODD]
    assert (samples.problems, added["label"].tolist()) == ([], ["NILM"])


def test_other_test_fields_give_the_very_same_screener(root, batch):
    before = json.loads((root / "out/models/screener/model.json").read_text())
    for file in {root / "lab" / row["path"] for row in rows_of(root / "out/predictions.csv")}:
        save(file, draw_field(1000 + int(file.stem), cells=draw_field(int(file.stem))[1])[0])
    command(*RUN, cwd=root)
    after = json.loads((root / "out/models/screener/model.json").read_text())
    assert before["data_digest"] != after["data_digest"]
    assert (before["recipe"], before["files"]) == (after["recipe"], after["files"])
