"""A quick study with a fixed test set that lacks a class, and an external set at chance."""

import json

import numpy as np
import pytest
import yaml
from sklearn import metrics

from papflow.report.terms import data_terms, weights_terms
from tests.helpers import command, predictions_of, quick_methods, rows_of, save, texture, write_rows

COLOURS = {"NILM": (90, 150, 200), "LSIL": (120, 200, 90), "HSIL": (200, 110, 90)}


@pytest.fixture(scope="module")
def study(tmp_path_factory, tiny_convnext):
    root = tmp_path_factory.mktemp("verdict")
    # The label, what the image looks like, and its part
    lab = [(name, name, "train") for name in COLOURS] * 12
    lab += [("NILM", "NILM", "test"), ("HSIL", "HSIL", "test")] * 3 + [("HSIL", "LSIL", "test")]
    other = [("NILM", "NILM", ""), ("NILM", "HSIL", ""), ("NILM", "NILM", "")] * 4
    other += [("HSIL", "NILM", ""), ("HSIL", "HSIL", ""), ("HSIL", "NILM", "")] * 4
    for start, folder, images in [(0, "lab", lab), (100, "other", other)]:
        rows = [["image", "label", "patient", "split"]]
        for number, (label, look, part) in enumerate(images, start):
            save(root / folder / f"{number}.png", texture(number, COLOURS[look]))
            rows.append([f"{number}.png", label, number, part])
        write_rows(root / folder / "samples.csv", rows)
    params = {"run": ["quick"], "data": {"external": "other"}, "device": "cpu"}
    (root / "p.yaml").write_text(yaml.safe_dump(params | {"methods": quick_methods(tiny_convnext)}))
    printed = command("papflow", "run", "lab", "--out", "out", "--params", "p.yaml", cwd=root)
    return root / "out", printed


def test_a_class_with_no_test_image_counts_and_is_named(study):
    out, printed = study
    y, called = ([row[k] for row in predictions_of(out, "quick")] for k in ("label", "predicted"))
    assert "LSIL" in set(called) - set(y)
    ours = json.loads((out / "metrics.json").read_text())["quick"]["macro_f1"]
    assert ours == pytest.approx(metrics.f1_score(y, called, average="macro"), abs=1e-6)
    assert "Caution: No test image is 'LSIL'" in printed
    assert "Caution: 'NILM' has only 3 patients in the test" in printed


def test_the_external_score_is_everywhere_and_chance_is_a_caution(study):
    out, printed = study
    ours = json.loads((out / "metrics.json").read_text())["quick"]
    figures = [ours[f"external_{key}"] for key in ("accuracy", "sensitivity", "specificity")]
    assert figures == pytest.approx([1 / 2, 1 / 3, 2 / 3], abs=1e-6)
    assert "On 24 external images, quick was right on 50.0%" in printed
    assert "Caution: On the external images, quick is not clearly better than chance" in printed
    row = (out / "report.html").read_text().partition("abnormal against normal")[2][:200]
    assert 0 < row.index("33.3%") < row.index("66.7%")


def test_the_baselines_predictions_are_those_that_were_scored(study):
    scored = {
        row["method"]: float(row["value"])
        for row in rows_of(study[0] / "tables/overall.csv")
        if (row["test"], row["variant"], row["view"], row["metric"])
        == ("out of fold", "headline", "image", "accuracy")
    }
    assert set(scored) == {"quick", "colour", "probe"}
    for method, value in scored.items():
        right = [row["label"] == row["predicted"] for row in predictions_of(study[0], method)]
        assert value == pytest.approx(np.mean(right), abs=1e-5)


def test_terms_are_given_where_they_are_known_and_never_guessed(study):
    card = (study[0] / "models/quick/README.md").read_text()
    assert "Weights: local weights: not known" in card and "on their owners' terms" in card
    assert "Apache-2.0" in weights_terms("hf://timm/convnext_tiny.fb_in22k/model.safetensors")
    assert "not known" in weights_terms("hf://timm/convnext_tiny.other")
    sipakmed, cric = data_terms(["SIPaKMeD cells", "CRIC"])
    assert "experimental use" in sipakmed and "CC BY 4.0" in cric
