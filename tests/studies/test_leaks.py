"""Nothing about a run's test rows may reach its fitting."""

import json
import shutil

import numpy as np
import pytest
import yaml

from tests.helpers import command, predictions_of, rows_of, save, slow, texture, tiny_methods


@pytest.fixture(scope="module")
def root(tmp_path_factory, tiny_backbone):
    """Each patient has a colour of her own, and a label that was dealt at random."""
    root = tmp_path_factory.mktemp("leaks")
    rng = np.random.default_rng(0)
    for patient, label in enumerate(rng.permutation(["NILM", "HSIL"] * 60)):
        colour = rng.uniform(40, 215, 3)
        for image in range(3):
            picture = texture(3 * patient + image, colour)
            save(root / f"data/{label}/p{patient}_{image}.png", picture)
    methods = tiny_methods(tiny_backbone)
    methods["small"]["runs"] = 1
    # A forest on augmented copies learns by heart, so it would show any leak.
    methods["rote"] = {"sizes": [32], "measure": ["colour"], "augment": ["affine", "sharpen"]}
    methods["rote"]["classify"] = {"heads": ["forest"], "trees": 30}
    data = {"group_pattern": "(?P<patient>.*)_"}
    params = {"device": "cpu", "data": data, "run": ["rote", "small"], "methods": methods}
    (root / "params.yaml").write_text(yaml.safe_dump(params))
    run(root)
    return root


def run(root, *more):
    command("papflow", "run", "data", "--out", "out", "--params", "params.yaml", *more, cwd=root)
    return json.loads((root / "out/metrics.json").read_text())


def test_shuffled_labels_score_at_chance(root):
    scores = json.loads((root / "out/metrics.json").read_text())
    assert scores["rote"]["accuracy"] == pytest.approx(0.5, abs=0.11)  # 2.5 standard errors
    assert scores["small"]["accuracy"] == pytest.approx(0.5, abs=0.25)
    rows = predictions_of(root / "out", "rote")
    assert len(rows) == 360 and len({(row["group"], row["fold"]) for row in rows}) == 120


def test_other_test_images_give_the_very_same_model(root):
    before = shutil.copytree(root / "out/models/small", root / "before")
    rows = predictions_of(root / "out", "small")
    for seed, row in enumerate(rows, start=1000):
        save(root / "data" / row["path"], texture(seed))
    run(root, "--method", "small")
    after = root / "out/models/small"
    assert (before / "model.json").read_text() != (after / "model.json").read_text()
    for name in ("projection.npz", "head.npz", "gate.npz"):
        one, other = np.load(before / name), np.load(after / name)
        assert all(np.array_equal(one[key], other[key]) for key in one.files), name


def test_a_split_by_image_does_leak_and_the_report_says_so(root):
    assert run(root, "--method", "rote", "--set", "split.by=image")["rote"]["accuracy"] > 0.65
    page = (root / "out/report.html").read_text()
    assert "flatters the model" in page and "new patients" not in page


@slow
def test_a_grown_study_reads_only_its_new_images_and_scores_as_one_made_anew(root):
    """`rote` has stored copies, and the probe a network."""
    run(root, "--method", "rote")
    known = {file.name for file in root.glob("out/*/*/*/*/*.ids")}
    kept = len([*root.glob("out/steps/features/*")])
    for image in range(2):
        save(root / f"data/HSIL/a_{image}.png", texture(2000 + image))
    (root / "anew").mkdir()
    shutil.copy(root / "out/split.json", root / "anew")
    (root / "anew/.papflow-run").touch()
    run(root, "--method", "rote")
    made = {file for file in root.glob("out/*/*/*/*/*.ids") if file.name not in known}
    assert {file.parts[-4] for file in made} == {"resize", "augment", "measure", "features"}
    assert max(len(file.read_text().split()) for file in made) <= 6  # with two copies each
    assert len([*root.glob("out/steps/features/*")]) == kept  # the grown one holds all of the last
    for shard in root.glob("out/cache/resize/*/*/*.npy"):
        np.save(shard, np.zeros_like(np.load(shard)))
    run(root, "--method", "rote", "--", "-R", "resize")  # which must take nothing that is stored
    run(root, "--method", "rote", "--out", "anew")
    grown, anew = (rows_of(root / name / "predictions.csv") for name in ("out", "anew"))
    assert [float(row["p_HSIL"]) for row in grown] == pytest.approx(
        [float(row["p_HSIL"]) for row in anew], abs=1e-4
    )
