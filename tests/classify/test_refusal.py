"""Refusals with their real network, on real cells."""

import os
from pathlib import Path

import cv2
import numpy as np
import pytest
import skimage.data

from papflow.inference.predict import Model
from papflow.io.images.read import read_image
from tests.helpers import command, predictions_of, rows_of, texture


@pytest.fixture(scope="module")
def study(real_data, tmp_path_factory):
    out = tmp_path_factory.mktemp("refusal")
    settings = ["--set", "data.unit=cells", "--set", "device=cpu"]
    settings += ["--method", "probe"]
    assert "Ready: hf://timm/resnet18" in command("papflow", "fetch", *settings)
    offline = os.environ | {"HF_HUB_OFFLINE": "1"}  # as on a node with no network
    command("papflow", "run", real_data / "sipakmed", "--out", out, *settings, env=offline)
    return out


def statuses(study, images):
    return {answer.status for answer in Model(study / "models/probe").predict(images)}


def test_few_real_cells_are_refused_and_the_rest_are_calibrated(study):
    rows = rows_of(study / "tables/refusals.csv")
    assert sum(int(row["tested"]) for row in rows) == len(predictions_of(study, "probe")) == 1141
    refused = sum(int(row[why]) for row in rows for why in ("blank", "blurred", "unfamiliar"))
    assert refused / 1141 <= 0.03
    figures = {
        row["metric"]: float(row["value"])
        for row in rows_of(study / "tables/overall.csv")
        if (row["method"], row["variant"], row["view"]) == ("probe", "headline", "image")
    }
    assert figures["ece"] <= 0.05 and figures["accuracy"] > 0.9


def test_blank_noisy_and_foreign_pictures_are_refused(study):
    rng = np.random.default_rng(0)
    pictures = [np.full((90, 120, 3), level, np.uint8) for level in (0, 128, 230, 255)]
    pictures += [
        rng.normal(200, sd, (99, 99, 3)).clip(0, 255).astype(np.uint8) for sd in (2, 9, 99)
    ]
    pictures += [texture(seed, (190, 150, 200), (128, 128)) for seed in range(3)]
    photographs = sorted(Path(skimage.data.__file__).parent.glob("*.[pj][np]g"))
    assert len(photographs) > 10
    assert statuses(study, pictures + photographs) == {"cannot assess"}


def test_badly_blurred_cells_are_refused(study, real_data):
    cells = [read_image(file) for file in sorted(real_data.glob("sipakmed/*/CROPPED/*"))[::20]]
    assert statuses(study, [cv2.GaussianBlur(cell, (0, 0), 6) for cell in cells]) == {
        "cannot assess"
    }
