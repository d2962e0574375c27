"""A miniature study with masks: fusion, morphometry and both segmenters."""

import numpy as np
import pytest
import yaml
from PIL import Image

from papflow.data.demo import write_demo
from papflow.inference.predict import Model
from papflow.io.images.masks import read_mask
from papflow.specs.params import HOME, read
from tests.helpers import command, predictions_of, rows_of, tiny_methods, write_onnx_backbone


@pytest.fixture(scope="module")
def study(tmp_path_factory, tiny_backbone):
    root = tmp_path_factory.mktemp("masks")
    write_demo(root / "data", patients=15, cells=4)
    write_onnx_backbone(root / "net.onnx")
    methods = read(HOME / "params.yaml")["methods"] | tiny_methods(tiny_backbone)
    pixels = {"mean": [128] * 3, "sd": [64] * 3}
    networks = methods["probe"]["networks"] | {"plug": {"backbone": "net.onnx", "pixels": pixels}}
    methods["fusion"] |= {"sizes": [32], "networks": networks, "use": ["tiny", "plug"]}
    methods["fusion"]["classify"]["trees"] = methods["morphometry"]["classify"]["trees"] = 20
    methods["morphometry"] |= {"augment": ["flip"], "prepare": ["enhance"], "views": 4}  # unused
    segmenter = {"backbone": str(tiny_backbone), "outputs": ["conv1_relu", "stack1_block0_out"]}
    params = {"device": "cpu", "split": {"runs": 1}, "run": ["fusion", "morphometry"]}
    params |= {
        "methods": methods,
        "segmenter": segmenter | {"size": 64, "epochs": 12, "learning_rate": 0.01},
    }
    (root / "params.yaml").write_text(yaml.safe_dump(params))
    command("papflow", "run", "data", "--out", "out", "--params", "params.yaml", cwd=root)
    return root


@pytest.mark.parametrize("method", ["fusion", "morphometry"])
def test_the_model_gives_the_probabilities_that_evaluation_gave(study, method):
    rows = predictions_of(study / "out", method)
    answers = Model(study / "out/models" / method).predict(study / "data" / r["path"] for r in rows)
    assessed = [(row, a) for row, a in zip(rows, answers, strict=True) if a.probabilities]
    assert len(assessed) > len(rows) / 2
    for row, answer in assessed:
        expected = {name: float(row[f"p_{name}"]) for name in ("NILM", "LSIL", "HSIL")}
        assert answer.probabilities == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("name", ["U-Net", "GrabCut"])
def test_the_command_draws_the_masks_that_evaluation_scored(study, name):
    model = ["--model", "out/models/segmenter"] if name == "U-Net" else []
    command("papflow", "segment", "data", "--out", name, *model, cwd=study)
    rows = [row for row in rows_of(study / "out/outlines.csv") if row["segmenter"] == name]
    tested = {row["path"] for row in rows_of(study / "out/predictions.csv")}
    assert {row["path"] for row in rows} == tested
    for row in rows:
        image = study / "data" / row["path"]
        truth = read_mask(image.with_stem(f"{image.stem}_mask"), image) == 2
        found = np.asarray(Image.open(study / name / "masks" / row["path"])) == 2
        dice = 2 * (truth & found).sum() / (truth.sum() + found.sum())
        assert float(row["nucleus_dice"]) == pytest.approx(dice, abs=1e-5)
    assert np.mean([float(row["nucleus_dice"]) for row in rows]) > 0.8


def test_the_report_has_the_papers_approaches_and_pictures(study):
    page = (study / "out/report.html").read_text()
    for words in ["Approach 4. Each pair", "plug + tiny, SVM", "as read → enhance → contour"]:
        assert words in page
    for words in ["Which measurements matter", "U-Net outlines", "GrabCut outlines", "worst: "]:
        assert words in page
    assert str(study) not in page


def test_the_cards_claim_only_what_was_done(study):
    card = (study / "out/models/morphometry/README.md").read_text()
    assert "took features from measurements of each cell's GrabCut outline. The features" in card
    assert (study / "out/report.html").read_text().count("Before and after preparation") == 1
    assert "## Terms" in (study / "out/models/segmenter/README.md").read_text()


def test_a_segmenter_is_not_taken_for_a_classifier(study):
    words = ["predict", "out/models/segmenter", "data", "--out", "p.csv"]
    assert "is a segmenter" in command("papflow", *words, cwd=study, ok=False)
