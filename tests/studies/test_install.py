"""Every command from an installed copy, outside the checkout."""

import os
import sys

import pytest

from papflow.specs.params import HOME
from tests.helpers import command, draw_field, rows_of, save, slow, write_points_study


@pytest.mark.parametrize("source", ["wheel", pytest.param("git", marks=slow)])
def test_an_installed_copy(tmp_path, tiny_convnext, source):
    package = f"papflow @ git+{HOME.as_uri()}"
    if source == "wheel":
        command("uv", "build", "--wheel", "--out-dir", tmp_path, HOME)
        (package,) = tmp_path.glob("*.whl")
    command("uv", "venv", "--python", sys.executable, "env", cwd=tmp_path)
    # What CI checks must not change with the day's releases. The slow tests take the newest.
    pinned = [] if "PAPFLOW_TEST_SLOW" in os.environ else ["--constraint", tmp_path / "pinned.txt"]
    command(
        "uv", "export", "--frozen", "--no-emit-project", "-o", tmp_path / "pinned.txt", cwd=HOME
    )
    command("uv", "pip", "install", "--python", "env", *pinned, package, cwd=tmp_path)

    def papflow(*words):
        env = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
        return command(tmp_path / "env/bin/papflow", *words, cwd=tmp_path, env=env)

    assert not any(tmp_path.glob("env/lib/*/site-packages/opencv_python-*"))  # it needs libGL
    write_points_study(tmp_path, tiny_convnext, 6)
    printed = papflow(
        "run", "lab", "--out", "out", "--params", "params.yaml", "--set", "screener.train=false"
    )
    assert "papflow/_home/profiles" in printed and str(HOME) not in printed
    save(tmp_path / "cell.png", draw_field(9, (96, 96), [(48, 48, "HSIL")])[0])
    papflow("predict", "out/models/quick", "cell.png", "--out", "p.csv")
    papflow("segment", "cell.png", "--out", "outlined")
    papflow("screen", "starter", "lab/0.png", "--mpp", 0.25, "--out", "screened")
    assert rows_of(tmp_path / "p.csv")[0]["status"] != "unreadable"
    assert float(rows_of(tmp_path / "outlined/cells.csv")[0]["nucleus_area"]) > 300
    assert len(rows_of(tmp_path / "screened/cells.csv")) >= 10
    assert "<script" in (tmp_path / "screened/review.html").read_text()
