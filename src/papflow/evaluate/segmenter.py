"""Score a segmenter on the test rows that have masks, each with the run that held it out."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from papflow.data.checked import StudyImage, TrueMask, images_of, masks_of
from papflow.data.table import Table
from papflow.evaluate.overlap import FIGURES, overlap
from papflow.imaging.resize import shrink
from papflow.io.arrays import Floats, Pixels
from papflow.io.vectors import write_vectors
from papflow.runtime.network import Device
from papflow.segment.draw import overlay
from papflow.segment.segmenters import Segmenter
from papflow.specs.steps import Run

SHOWN = 4  # of the best, and of the worst


@dataclass
class HeldOutCell:
    row: int
    number: int
    image: StudyImage
    truth: TrueMask
    segmenter: Segmenter

    def score(self) -> Floats:
        """FIGURES, and then the nucleus's share of the cell."""
        mask = self.segmenter(self.image.read())
        share = (mask == 2).sum() / max((mask > 0).sum(), 1)
        return np.append(overlap(mask, self.truth.read(self.image)), share)

    def picture(self) -> Pixels:
        image = self.image.read()
        return shrink(overlay(image, self.segmenter(image), self.truth.read(self.image)), 260)


def held_out_cells(
    table: Table, networks: dict[Run, Path | None], device: Device
) -> list[HeldOutCell]:
    images, truths, numbers = images_of(table), masks_of(table), table["sample"].tolist()
    return [
        HeldOutCell(row, numbers[row], images[row], truths[row], Segmenter(network, device))
        for run, network in networks.items()
        for row in np.flatnonzero(table["has_mask"] & (table["fold"] == int(run))).tolist()
    ]


def write_scores(folder: Path, cells: list[HeldOutCell], scores: Floats) -> None:
    rows = np.array([cell.row for cell in cells])
    write_vectors(folder / "overlap.parquet", row=rows, figures=scores[:, :-1], ratio=scores[:, -1])
    dice = scores[:, FIGURES.index("nucleus_dice")] + scores[:, FIGURES.index("cell_dice")]
    ranked = [cells[i] for i in np.argsort(dice)]
    pictures = {f"best {cell.number}": cell.picture() for cell in ranked[::-1][:SHOWN]}
    pictures |= {f"worst {cell.number}": cell.picture() for cell in ranked[:SHOWN]}
    np.savez_compressed(folder / "pictures.npz", allow_pickle=False, **pictures)
