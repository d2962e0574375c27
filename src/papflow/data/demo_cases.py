"""Synthetic slides and fields with a diagnosis for each patient, and no label for any cell."""

import csv
from pathlib import Path

import cv2
import numpy as np
import tifffile
from PIL import Image

from papflow.io.arrays import Pixels

MPP, PITCH = 0.5, 80  # the second is px between cells
# The radii of a cell and of its nucleus in px, and how dark the nucleus is.
KINDS = {"NILM": (36, 7, 0.6), "LSIL": (36, 12, 0.65), "HSIL": (19, 11, 1.0)}
_PINK, _BLUE, _NUCLEUS = np.array([[0.08, 0.5, 0.3], [0.6, 0.25, 0.15], [1.3, 1.6, 0.8]])


def draw_cells(kinds: list[str], across: int, stain: float, rng: np.random.Generator) -> Pixels:
    """In rows of so many. Dyes absorb light, so their densities add."""
    shape = (PITCH * -(-len(kinds) // across), PITCH * across)
    dyes = np.zeros((3, *shape), np.float32)
    for number, kind in enumerate(kinds):
        cell, nucleus, dark = KINDS[kind] * rng.lognormal(0, 0.08, 3)
        centre = (np.array(divmod(number, across)[::-1]) + rng.uniform(0.35, 0.65, 2)) * PITCH
        for dye, radius, density in [
            (int(rng.integers(2)), cell, rng.uniform(0.6, 1)),
            (2, nucleus, dark),
        ]:
            axes = 2 * radius * rng.lognormal(0, 0.08, 2)
            cv2.ellipse(
                dyes[dye], (centre.tolist(), axes.tolist(), rng.uniform(0, 180)), (density,), -1
            )
    grain = cv2.GaussianBlur(rng.normal(1, 0.5, shape).astype(np.float32), (0, 0), 1)
    density = np.tensordot(dyes * grain, np.array([_PINK, _BLUE, _NUCLEUS]), (0, 0)) + 0.06
    light = cv2.GaussianBlur(255 * np.exp(-stain * density), (0, 0), 0.8)
    return np.asarray(light, np.uint8)


def write_cases(folder: Path, patients: int = 30, cells: int = 48, seed: int = 0) -> None:
    """Few of an abnormal patient's cells show it. One in ten has a slide, and the rest fields."""
    rng, grades = np.random.default_rng(seed), list(KINDS)
    rows = [["image", "label", "patient", "mpp"]]
    folder.mkdir(parents=True, exist_ok=True)
    for number in range(patients):
        patient, label, stain = f"P{number:03}", grades[number % 3], rng.lognormal(0, 0.12)
        kinds = [label] * rng.integers(2, 5) + ["LSIL"] * 2 * (label == "HSIL")
        kinds = rng.permutation(kinds + ["NILM"] * (cells - len(kinds))).tolist()
        if number % 10:
            names = [f"{patient}_{k}.png" for k in (1, 2)]
            for k, name in enumerate(names):
                Image.fromarray(draw_cells(kinds[k::2], 6, stain, rng)).save(folder / name)
        else:
            names, slide = [f"{patient}.tiff"], draw_cells(kinds, 8, stain, rng)
            with tifffile.TiffWriter(folder / names[0]) as file:
                for level, step in enumerate((1, 4)):
                    file.write(slide[::step, ::step], tile=(256, 256), subfiletype=level)
        rows += [[name, label, patient, str(MPP)] for name in names]
    with (folder / "samples.csv").open("w", newline="") as sheet:
        csv.writer(sheet).writerows(rows)
