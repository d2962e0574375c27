"""Picture the cells that drove the results of test cases, the missed cases first."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from papflow.cases.answers import Answers
from papflow.data.cases import study_cases
from papflow.data.checked import images_of
from papflow.data.table import Table
from papflow.imaging.data_url import picture
from papflow.imaging.windows import around
from papflow.io.vectors import read_vectors
from papflow.screen.diagnosis import at_least

CELLS, SIDE = 6, 160  # for a case; px at a quarter of a micron
MOST_MISSED, MOST_OTHERS = 60, 24  # cases of each outcome
OUTCOMES = ["missed", "graded too low", "graded too high", "referred, but normal", "right"]


@dataclass
class Driver:
    image: str
    p: float
    flagged: bool


@dataclass
class ShownCase:
    sample: int  # of its first file, as the report names no patient
    label: int
    predicted: int
    p_abnormal: float
    cells: int
    flagged: int
    drivers: list[Driver]


@dataclass
class Outcome:
    name: str
    count: int
    shown: list[ShownCase]


def outcomes(fitted: Path, table: Table, normal: int) -> list[Outcome]:
    answers, cases = Answers.read(fitted / "answers.parquet"), study_cases(table, normal)
    answers = answers.take(answers.external == 0)
    found, counts = (read_vectors(fitted / f"{name}.parquet") for name in ("found", "counts"))
    images, sample = images_of(table), table["sample"]
    y, called, p = cases.y[answers.case], answers.p.argmax(axis=1), at_least(answers.p)[:, 0]
    referred = p >= answers.thresholds[:, 0]
    kinds = [(y > 0) & ~referred, called < y, called > y, (y == 0) & referred]
    kind = np.select(kinds, range(len(kinds)), len(kinds))

    def driver(cell: int) -> Driver:
        zoom, x, y = (found[name][cell] for name in ("zoom", "across", "down"))
        pixels = around(images[found["field"][cell]].scan(), zoom, x, y, SIDE, mirrored=False)
        return Driver(
            picture(pixels, 75), float(found["p_abnormal"][cell]), bool(found["flagged"][cell])
        )

    def shown(k: int) -> ShownCase:
        case = answers.case[k]
        cells = np.flatnonzero(cases.of_row[found["field"]] == case)[:CELLS]
        count, flagged = (
            counts[name][counts["case"] == case].item() for name in ("cells", "flagged")
        )
        first = int(sample[cases.first_row[case]])
        return ShownCase(
            first, int(y[k]), int(called[k]), float(p[k]), count, flagged, [*map(driver, cells)]
        )

    # Of misses the worst grades come first, and of the others those that look most abnormal.
    order = np.lexsort([np.where(kind < 2, p, -p), np.where(kind < 2, -y, 0)])
    groups = (
        (name, order[kind[order] == k].tolist(), MOST_OTHERS if k else MOST_MISSED)
        for k, name in enumerate(OUTCOMES)
    )
    return [Outcome(name, len(own), [*map(shown, own[:most])]) for name, own, most in groups if own]
