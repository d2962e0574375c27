"""With a card, every network is sent to it. The card is pretended; see tests/pretend_gpu."""

import shutil

from tests.helpers import command, pretend_gpu, rows_of, write_points_study
from tests.models.test_released import RELEASED


def test_every_network_of_a_study_and_of_the_commands_goes_to_the_freest_card(
    tmp_path, monkeypatch, tiny_convnext
):
    log = pretend_gpu(tmp_path, monkeypatch)
    monkeypatch.setenv("PRETEND_NO_KERAS", "1")
    monkeypatch.setenv("TMPDIR", str(tmp_path))  # for locks of this test's own
    write_points_study(tmp_path, tiny_convnext, 7)
    header, *rows = (tmp_path / "lab/cells.csv").read_text().splitlines()
    shutil.copytree(tmp_path / "lab", tmp_path / "other")
    for folder, own in [("lab", rows[:-8]), ("other", rows[-8:])]:
        (tmp_path / folder / "cells.csv").write_text("\n".join([header, *own]))
    changes = ["--set", "device=auto", "--set", "data.external=other"]
    command(
        "papflow", "run", "lab", "--out", "out", "--params", "params.yaml", *changes, cwd=tmp_path
    )

    cells, unet = RELEASED / "images/cells", RELEASED / "models/segmenter"
    for words in [
        ["predict", "out/models/quick", cells, "--out", "p.csv"],
        ["segment", cells, "--model", unet, "--out", "outlines"],
        ["screen", "out/models/screener", "lab/0.png", "--out", "screened"],
    ]:
        assert "Using the Made-up B" in command("papflow", *words, cwd=tmp_path)
    assert len(rows_of(tmp_path / "outlines/cells.csv")) == 4
    on_card = ["features", "detector", "score_screener", "external", "explain", "command"]
    # A backbone is run once on a blank image, to learn its shapes.
    assert set(log.read_text().splitlines()) == {"backbone CPU", *(f"{r} 1" for r in on_card)}
