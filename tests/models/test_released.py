"""What 0.1.0 stored still opens, and gives the answers that 0.1.0 gave.

tests/released/0.1.0 holds its output for synthetic images, from tiny networks with random weights.
"""

from pathlib import Path

import pytest

from papflow.specs.params import read, validate
from papflow.specs.records import plain
from tests.helpers import command, draw_field, rows_of, samples_of, save, write_rows, write_slide

RELEASED = Path(__file__).parents[1] / "released/0.1.0"


def assert_as_released(table, name):
    ours, theirs = rows_of(table), rows_of(RELEASED / f"answers/{name}.csv")
    assert len(ours) == len(theirs) > 3
    for row, expected in zip(ours, theirs, strict=True):
        for column, text in expected.items():
            if text.lstrip("-")[:1].isdigit():
                assert float(row[column]) == pytest.approx(float(text), rel=1e-3, abs=1e-3), column
            elif column != "reason":
                assert row[column] == text


@pytest.mark.parametrize("name", ["small", "mixed"])
def test_classifiers(tmp_path, name):
    words = [f"models/{name}", "images/cells", "--mpp", 0.5, "--out", tmp_path / "p.csv"]
    command("papflow", "predict", *words, cwd=RELEASED)
    assert_as_released(tmp_path / "p.csv", name)


def test_a_segmenter(tmp_path):
    words = ["images/cells", "--model", "models/segmenter", "--out", tmp_path / "out"]
    command("papflow", "segment", *words, cwd=RELEASED)
    assert_as_released(tmp_path / "out/cells.csv", "segmenter")


def test_a_screener(tmp_path):
    words = ["models/screener", "images/field.png", "--mpp", 0.25, "--out", tmp_path / "out"]
    command("papflow", "screen", *words, cwd=RELEASED)
    assert_as_released(tmp_path / "out/cells.csv", "screener")


def test_a_screener_that_cannot_judge_the_scale_asks_for_a_slides(tmp_path):
    words = ["screen", "models/screener", write_slide(tmp_path / "a.tif", draw_field(5)[0])]
    assert "--mpp" in command("papflow", *words, "--out", tmp_path / "o", cwd=RELEASED, ok=False)


def test_params_as_shipped_and_as_a_run_wrote_them():
    assert validate(read(RELEASED / "params-shipped.yaml")).methods["progressive"].sizes[-1] == 1024
    ours = plain(validate(written := read(RELEASED / "params-written.yaml")))
    # The frozen network that the screener once had is all that is gone.
    del written["screener"]["backbone"], written["screener"]["outputs"]
    ours["screener"] = {key: ours["screener"][key] for key in written["screener"]}
    assert {method.pop("cases") for method in ours["methods"].values()} == {None}
    assert ours == written


def test_a_readers_corrections(tmp_path):
    rows = []
    for seed in range(3):
        image, cells = draw_field(seed)
        file = save(tmp_path / f"{seed}.png", image)
        rows += [[file, *cell, "", f"case {seed}", 0.25] for cell in cells]
    header = ["\ufeffimage", "x", "y", "label", "patient", "slide", "mpp"]
    samples = samples_of(write_rows(tmp_path / "corrections.csv", [header, *rows]))
    assert (samples.problems, len(samples.table), samples.group_level) == ([], 36, "slide")
