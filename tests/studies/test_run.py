"""A miniature study through `papflow run`, then its report and its model."""

import json
import shutil
import sys

import numpy as np
import pytest
import yaml
from sklearn import metrics

from papflow.data.demo import write_demo
from papflow.inference.predict import Model
from papflow.io.files import lock_results, walk
from papflow.io.images.read import read_image
from papflow.specs.errors import PapflowError
from tests.helpers import browser_page, command, predictions_of, rows_of, save, slow, tiny_methods

ODD = "=1+1 <script>$x$</script>"


@pytest.fixture(scope="module")
def study(tmp_path_factory, tiny_backbone):
    root = tmp_path_factory.mktemp("run") / "Ann's lab {2}"
    write_demo(root / "data", patients=15, cells=4)
    write_demo(root / "other", patients=3, cells=4, seed=1)
    sheet = root / "other/samples.csv"
    sheet.write_text(sheet.read_text().replace(",P0", ",Q0"))
    methods = tiny_methods(tiny_backbone)
    methods["small"]["sizes"] = [32, 40]
    methods["small"]["finetune"] |= {"transform": True, "precision": "mixed_bfloat16"}
    classes = {"merge": {ODD: ["HSIL"]}}
    params = {"data": {"classes": classes, "external": str(root / "other")}, "methods": methods}
    params["segmenter"] = {"train": False}
    (root / "mine.yaml").write_text(yaml.safe_dump(params | {"device": "cpu"}))
    before = {file: file.stat().st_ctime_ns for file in walk(root / "data")}
    printed = run(root, "out")
    assert {file: file.stat().st_ctime_ns for file in walk(root / "data")} == before
    assert "new patients" in printed and str(root / "out/report.html") in printed
    return root


def run(root, out, *more, ok=True):
    words = ["--params", "mine.yaml", "--method", "small", "--set", "split.runs=1", *more]
    return command("papflow", "run", "data", "--out", out, *words, cwd=root, ok=ok)


def probabilities(rows):
    return np.array([[float(v) for k, v in row.items() if k.startswith("p_")] for row in rows])


def test_the_metrics_are_those_of_the_predictions(study):
    rows = predictions_of(study / "out", "small")
    assert list(rows[0])[:7] == ["method", "sample", "path", "group", "fold", "label", "predicted"]
    y, called = ([row[key] for row in rows] for key in ("label", "predicted"))
    names = np.array(["NILM", "LSIL", f"'{ODD}"])
    assert names[probabilities(rows).argmax(axis=1)].tolist() == called
    ours = json.loads((study / "out/metrics.json").read_text())["small"]
    assert ours["accuracy"] == pytest.approx(metrics.accuracy_score(y, called), abs=1e-6)
    assert ours["macro_f1"] == pytest.approx(metrics.f1_score(y, called, average="macro"), abs=1e-6)
    assert {row["test"] for row in rows_of(study / "out/tables/overall.csv")} == {
        "out of fold",
        "external",
    }


@pytest.mark.parametrize(("table", "data"), [("predictions", "data"), ("external", "other")])
def test_the_model_gives_the_probabilities_that_evaluation_gave(study, tmp_path, table, data):
    rows = [row for row in rows_of(study / f"out/{table}.csv") if row["method"] == "small"]
    model = Model(shutil.copytree(study / "out/models/small", tmp_path / "moved"))
    answers = model.predict(study / data / row["path"] for row in rows)
    assessed = [i for i, answer in enumerate(answers) if answer.probabilities]
    assert len(assessed) > len(rows) / 2
    ours = np.array([list(answers[i].probabilities.values()) for i in assessed])
    assert ours == pytest.approx(probabilities(rows)[assessed], abs=1e-4)
    for i in assessed:
        close = max(answers[i].probabilities.values()) < 0.6
        assert answers[i].status == ("uncertain" if close else "ok")
    assert (
        model.predict([read_image(study / data / rows[0]["path"])])[0].status == answers[0].status
    )


def test_predict_keeps_a_row_for_every_file_and_needs_no_tensorflow(study, tmp_path):
    folder = shutil.copytree(study / "data/NILM", tmp_path / "new/deep")
    cells = len(list(folder.iterdir())) // 2
    save(folder / "blank.png", np.full((128, 128, 3), 240, np.uint8))
    (folder / "broken.jpg").write_text("no image")
    (folder / "photo.heic").write_text("no image")
    words = ["predict", study / "out/models/small", folder.parent, "gone.png", "--out", "p.csv"]
    code = "import sys; sys.modules.update(tensorflow=None, keras=None, sklearn=None, pandas=None)"
    command(
        sys.executable,
        "-c",
        f"{code}; import papflow.commands.cli as c; c.main()",
        *words,
        cwd=tmp_path,
    )
    rows = {row["path"].rpartition("/")[2]: row for row in rows_of(tmp_path / "p.csv")}
    assert len(rows) == cells + 4
    assert (rows["blank.png"]["status"], rows["blank.png"]["predicted"]) == ("cannot assess", "")
    assert rows["blank.png"]["p_NILM"] == "" and rows["blank.png"]["reason"].startswith("blank")
    assert {rows[name]["status"] for name in ("broken.jpg", "photo.heic", "gone.png")} == {
        "unreadable"
    }
    sheet = study / "data/samples.csv"
    assert "not from papflow" in command("papflow", *words[:-1], sheet, ok=False)


def test_predict_writes_over_nothing_but_its_own_untouched_table(study, tmp_path):
    words = ["papflow", "predict", study / "out/models/small", study / "other/NILM", "--out"]
    for _ in range(2):
        command(*words, table := tmp_path / "p.csv")
    assert list(tmp_path.iterdir()) == [table]
    table.write_text(edited := table.read_text().replace(",\n", ",seen by Ann\n"))
    assert "kept as p.yours.csv" in command(*words, table)
    assert (tmp_path / "p.yours.csv").read_text() == edited
    table.write_text(wider := table.read_text().replace("\n", ",mine\n"))
    assert "columns of yours" in command(*words, table, ok=False) and table.read_text() == wider


@pytest.mark.parametrize("name", ["head.npz", "network1-top.onnx", "model.json"])
def test_a_damaged_model_is_refused(study, tmp_path, name):
    file = shutil.copytree(study / "out/models/small", tmp_path / "model") / name
    file.write_bytes(file.read_bytes().replace(b"NILM", b"LSIL") if "json" in name else b"x")
    with pytest.raises(PapflowError, match=f"damaged: {name}"):
        Model(tmp_path / "model")


def test_what_gets_shared_names_no_path_or_patient(study, tiny_backbone):
    out = study / "out"
    files = [
        out / "report.html",
        *(f for d in ("models", "tables", "plots") for f in walk(out / d)),
    ]
    for file in files:
        assert file.suffix in (".html", ".csv", ".json", ".md", ".onnx", ".npz")
        for secret in (
            "Ann's",
            "Ann&#39;s",
            "P003_",
            ">P0",
            '"P0',
            ",P0",
            str(tiny_backbone.parent),
        ):
            assert file.suffix == ".npz" or secret.encode() not in file.read_bytes(), (file, secret)


def test_the_report_in_a_browser(study):
    with browser_page() as page:
        events = []
        page.on("console", lambda message: events.append(message.text))
        page.on("request", lambda request: events.append(request.url[:5]))
        page.goto((study / "out/report.html").as_uri())
        assert set(events) <= {"file:", "data:"}
        accuracy = json.loads((study / "out/metrics.json").read_text())["small"]["accuracy"]
        assert f"small was right on {accuracy:.1%}" in page.inner_text("#verdict")
        text = page.inner_text("body")
        for words in [ODD, "tiny alone", "32 px, hybrid, vote", "McNemar", "External test set"]:
            assert words in text
        for words in ["Per patient", "split by image", "colour (baseline)", "data digest"]:
            assert words in text
        assert "nan" not in text.split() and page.locator("script").count() == 0
        loaded = page.evaluate("[...document.images].filter(i => i.naturalWidth).map(i => i.alt)")
        assert len(loaded) == page.locator("img").count()
        assert {"ROC curves", "PCA map", "Feature maps of tiny"} <= set(loaded)
        for width in (1200, 400):
            page.set_viewport_size({"width": width, "height": 800})
            assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_out_is_never_a_folder_of_the_users_or_of_a_running_study(study):
    assert "not from papflow" in run(study, "other/..", ok=False)
    assert "inside the data" in run(study, "data/results", ok=False)
    for lock in (".papflow-run", "cache/lock"):
        with lock_results(study / "out" / lock):
            assert "Another papflow run" in run(study, "out", ok=False)


@pytest.mark.parametrize(
    ("method", "step"),
    [
        ("progressive", "finetune resnet152, 1024 px, run 0"),
        pytest.param("fusion", "features googlenet, 224 px, enhance, contour", marks=slow),
        pytest.param("morphometry", "score_segmenter GrabCut", marks=slow),
    ],
)
def test_each_papers_experiment_as_a_dry_run(tmp_path, method, step):
    words = ["run", "demo", "--out", "paper", "--method", method, "--set", "split.by=image"]
    printed = command("papflow", *words, "--", "-n", cwd=tmp_path)
    assert step in printed and "GB of disk" in printed
    assert not (tmp_path / "paper/steps").exists()


def test_predict_gives_each_patient_of_a_sheet_the_result_that_evaluation_gave(study, tmp_path):
    words = [study / "out/models/small", study / "data/samples.csv", "--out", tmp_path / "p.csv"]
    command("papflow", "predict", *words)
    ours = {row["case"]: row for row in rows_of(tmp_path / "p-cases.csv")}
    tested = [row for row in rows_of(study / "out/cases.csv") if row["method"] == "small"]
    whole = [row for row in tested if ours[row["case"]]["assessed"] == "4"]
    assert len(ours) == 15 and whole
    expected = probabilities(whole)
    assert probabilities(ours[row["case"]] for row in whole) == pytest.approx(expected, abs=1e-4)
    (notes := tmp_path / "README.txt").write_text("From the lab.")
    command("papflow", "predict", words[0], study / "other/NILM", notes, *words[2:])
    assert not (tmp_path / "p-cases.csv").exists()
