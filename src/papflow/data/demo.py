"""Synthetic stained cells with masks and patients, so that a fresh clone has something to run."""

import csv
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from papflow.io.arrays import Bools, Floats, Pixels

SIDE = 128
# Cell radius, nucleus radius, how ragged and how dark the nucleus is, and the halo around it.
CLASSES = {
    "NILM": (47, 7.5, 0.03, 0.55, 0.0),
    "LSIL": (43, 11.5, 0.07, 0.68, 0.5),
    "HSIL": (30, 15.0, 0.11, 0.8, 0.0),
}
_PINK, _BLUE, _NUCLEUS = np.array([[0.08, 0.5, 0.3], [0.6, 0.25, 0.15], [1.5, 1.9, 0.95]])


def _blob(rng: np.random.Generator, centre: Floats, radius: float, ragged: float) -> Bools:
    y, x = np.mgrid[:SIDE, :SIDE] - centre[:, None, None]
    angle = np.arctan2(y, x)
    waves = sum(rng.normal(0, 2 / k) * np.cos(k * angle + rng.uniform(0, 7)) for k in range(2, 8))
    return np.asarray(np.hypot(x, y) < radius * (1 + ragged * waves))


def _texture(rng: np.random.Generator, sigma: float) -> Floats:
    noise = np.asarray(cv2.GaussianBlur(rng.normal(size=(SIDE, SIDE)), (0, 0), sigma))
    return np.asarray(noise / noise.std())


def draw_cell(label: str, stain: Floats, rng: np.random.Generator) -> tuple[Pixels, Pixels]:
    """An image and its mask. Dyes absorb light, so their densities add."""
    cell_radius, radius, ragged, dark, halo = CLASSES[label] * rng.lognormal(0, 0.16, 5)
    centre = SIDE / 2 + rng.normal(0, 3, 2)
    inner = centre + rng.normal(0, 2.5, 2)
    nucleus = _blob(rng, inner, radius, ragged)
    cell = _blob(rng, centre, min(max(cell_radius, radius + 8), 54), 0.06) | nucleus
    clearing = 1 - halo * rng.random() * _blob(rng, inner, 1.9 * radius, 0.05)
    mix = rng.beta(0.6, 0.6)
    cytoplasm = cell * clearing * (1 + 0.15 * _texture(rng, 4) + 0.06 * _texture(rng, 1))
    chromatin = nucleus * dark * (1 + 2 * ragged * _texture(rng, 1))
    for _ in range(rng.poisson(2)):  # white blood cells and debris
        chromatin += 0.6 * (_blob(rng, rng.uniform(0, SIDE, 2), rng.uniform(1.5, 4), 0.1) & ~cell)
    density = cytoplasm[..., None] * (mix * _PINK + (1 - mix) * _BLUE)
    density = (density + chromatin[..., None] * _NUCLEUS + 0.06) * stain
    light = cv2.GaussianBlur(255 * np.exp(-density), (0, 0), 0.8) + rng.normal(0, 2, density.shape)
    return light.clip(0, 255).astype(np.uint8), cell.astype(np.uint8) + nucleus


def write_demo(folder: Path, patients: int = 24, cells: int = 6, seed: int = 0) -> None:
    """Each patient has a stain of her own, a worst grade, and some cells of lower grades."""
    rng = np.random.default_rng(seed)
    labels = list(CLASSES)
    rows = [["image", "label", "patient", "mask", "mpp"]]
    for patient in range(patients):
        stain = rng.lognormal(0, 0.15) * rng.lognormal(0, 0.08, 3)
        worst = patient % len(labels)
        for number in range(cells):
            label = labels[worst if number < 0.75 * cells else rng.integers(worst + 1)]
            name = f"{label}/P{patient:03}_{number}"
            (folder / label).mkdir(parents=True, exist_ok=True)
            image, mask = draw_cell(label, stain, rng)
            Image.fromarray(image).save(folder / f"{name}.png")
            Image.fromarray(mask).save(folder / f"{name}_mask.png")
            rows.append([f"{name}.png", label, f"P{patient:03}", f"{name}_mask.png", "0.5"])
    with (folder / "samples.csv").open("w", newline="") as file:
        csv.writer(file).writerows(rows)
