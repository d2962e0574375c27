"""The screener that comes with papflow, on real images. It was trained on CRIC's, so these check
what it does, and say nothing of its accuracy."""

import cv2
import numpy as np
import pytest
import yaml

from papflow.imaging.fingerprint import fingerprints, known
from papflow.io.images.read import read_image
from papflow.specs.params import HOME, read, validate
from papflow.specs.recipes import SEEN, STARTER
from tests.helpers import command, quick_methods, rows_of, save, slow, write_rows, write_slide


def test_it_is_small_and_its_card_gives_credit():
    assert sum(file.stat().st_size for file in STARTER.iterdir()) < 5e6
    card = (STARTER / "README.md").read_text()
    assert all(words in card for words in ("Rezende", "BTTFA", "CC BY 4.0"))
    study = validate(read(HOME / "workflow/starter.yaml")).screener
    assert f"{study.steps:,} steps from scratch" in card


@pytest.fixture(scope="module")
def labels(real_data):
    by_field = {}
    for row in rows_of(real_data / "cric/classifications.csv"):
        by_field.setdefault(real_data / "cric/images" / row["image_filename"], []).append(row)
    return by_field


@pytest.fixture(scope="module")
def screened(labels, real_data, tmp_path_factory):
    def count(file, label):
        return sum(label in row["bethesda_system"] for row in labels[file])

    root = tmp_path_factory.mktemp("starter")
    high = read_image(max(labels, key=lambda file: count(file, "HSIL")))
    calm = [read_image(file) for file in labels if count(file, "Negative") == len(labels[file])]
    spoilt = {"black": high * 0 + 3, "glass": high * 0 + 250}
    for name, image in (spoilt | {"blurred": cv2.GaussianBlur(high, (0, 0), 10)}).items():
        save(root / f"in/{name}/1.bmp", calm[0])
        save(root / f"in/{name}/2.bmp", image)
    for size in (0.5, 1, 2):
        image = cv2.resize(high, None, fx=size, fy=size, interpolation=cv2.INTER_AREA)
        save(root / f"in/{size}.bmp", image)
    write_slide(root / "in/unscaled.tif", high)
    write_slide(root / "in/wrong.tif", high, 0.75)
    write_slide(
        root / "in/scant.tif", np.vstack([cv2.resize(i, (1280, 960)) for i in calm[:2]]), 0.25
    )
    for number, image in enumerate(calm):
        save(root / f"in/calm/{number}.bmp", image)
        save(root / f"in/one/{number}.bmp", image if number else high)
    save(root / "in/blood.bmp", blood_and_ink())
    printed = command("papflow", "screen", "starter", "in", "--out", "out", cwd=root)
    assert "was estimated" in printed
    return {row["case"]: row for row in rows_of(root / "out/cases.csv")}


def blood_and_ink():
    rng, image = np.random.default_rng(0), np.full((960, 1280, 3), 235, np.uint8)
    for x, y in rng.integers(0, [1280, 960], (300, 2)).tolist():
        cv2.circle(image, (x, y), 14, (205, 95, 85), -1)
        cv2.circle(image, (x, y), 5, (220, 140, 130), -1)
    cv2.line(image, (0, 100), (900, 960), (20, 60, 40), 90)
    return cv2.GaussianBlur(image, (0, 0), 1.5)


@pytest.mark.parametrize("case", ["black", "glass", "blurred"])
def test_a_spoilt_field_shows_in_its_case(screened, case):
    row = screened[case]
    assert (row["status"], row["share_read"]) == ("cannot assess", "0.5")
    assert row["reason"] == f"2.bmp: it is {case.replace('glass', 'blank')}"


def test_the_scale_is_estimated_and_a_wrong_one_is_refused(screened):
    for name, mpp in [("0.5.bmp", 0.5), ("2.bmp", 0.125), ("unscaled.tif", 0.25)]:
        row = screened[name]
        assert (row["status"], row["scale"]) == ("ranked", "estimated")
        assert float(row["mpp"]) == pytest.approx(mpp, rel=0.25)
        assert int(row["flagged"]) > 0.8 * int(screened["1.bmp"]["flagged"]) > 10
    row = screened["wrong.tif"]
    assert row["status"] == "cannot assess" and "given as 0.75" in row["reason"]


def test_adequacy_and_suspicion(screened):
    adequacy = [screened[name]["adequacy"] for name in ("scant.tif", "unscaled.tif", "calm")]
    assert adequacy == ["unsatisfactory", "satisfactory", ""]
    assert float(screened["calm"]["suspicion"]) < 0.3 < 0.5 < float(screened["one"]["suspicion"])


def test_blood_and_ink_are_no_cells(screened):
    assert screened["blood.bmp"]["flagged"] == "0"


def test_it_knows_its_own_images_at_another_size_and_no_others(labels, real_data):
    own = [cv2.resize(read_image(file), (1388, 1040)) for file in list(labels)[::12]]
    others = [read_image(file) for file in sorted(real_data.glob("lbc/*/*.jpg"))[::40]]
    seen = known([*map(fingerprints, own + others)], np.load(STARTER / SEEN))
    assert seen.tolist() == [True] * len(own) + [False] * len(others)


@slow
def test_a_study_of_its_own_images_starts_from_scratch(labels, tmp_path, tiny_convnext):
    rows = [["image", "x", "y", "label"]]
    mixed = [f for f, own in labels.items() if len({r["bethesda_system"] for r in own}) == 2]
    for number, file in enumerate(mixed[:9]):  # copies as another download would have them
        save(tmp_path / f"lab/{number}.png", cv2.resize(read_image(file), None, fx=1.08, fy=1.08))
        for row in labels[file]:
            x, y = (round(1.08 * float(row[f"nucleus_{axis}"])) for axis in "xy")
            rows.append(
                [f"{number}.png", x, y, "NILM" if "Neg" in row["bethesda_system"] else "HSIL"]
            )
    write_rows(tmp_path / "lab/cells.csv", rows)
    params = {"run": ["quick"], "split": {"runs": 1}, "screener": {"steps": 2}, "device": "cpu"}
    (tmp_path / "params.yaml").write_text(
        yaml.safe_dump(params | {"methods": quick_methods(tiny_convnext)})
    )
    command("papflow", "run", "lab", "--out", "out", "--params", "params.yaml", cwd=tmp_path)
    card = (tmp_path / "out/models/screener/README.md").read_text()
    assert "from scratch, as the starter knows 9 of" in card and "papflow's starter" not in card
