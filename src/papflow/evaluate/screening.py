"""The screener as it ships, on the labelled cells of fields that it never saw."""

import numpy as np

from papflow.evaluate.metrics import mean_with_interval
from papflow.evaluate.results import Estimate, OutlinedNuclei, ScreenedCells, Screening
from papflow.io.arrays import Array, Ints
from papflow.io.files import read_json
from papflow.io.vectors import read_vectors
from papflow.specs.dataset import Dataset
from papflow.specs.recipes import Limits
from papflow.specs.records import typed
from papflow.specs.steps import ScreenerResults
from papflow.specs.training import DetectorLog

NONE = Estimate(np.nan, np.nan, np.nan)


def screening(
    inputs: ScreenerResults, y: Ints, groups: Array, dataset: Dataset, seed: int
) -> Screening:
    found = read_vectors(inputs.folder / "found.parquet")
    labels = read_vectors(inputs.folder / "labels.parquet")
    y, groups, nearest = y[labels["row"]], groups[labels["row"]], labels["nearest"]
    outcomes = np.column_stack([nearest >= 0, np.append(found["flagged"], 0)[nearest]])
    subsets = [("all labelled", y >= 0), ("all normal", y < dataset.normal)]
    subsets += [("all abnormal", y >= dataset.normal)]
    subsets += [(name, y == k) for k, name in enumerate(dataset.classes)]
    rows = []
    for name, chosen in subsets:
        own = outcomes[chosen]
        shares = mean_with_interval(own, groups[chosen], seed) if len(own) else [NONE, NONE]
        rows.append(ScreenedCells(name, len(own), int(own[:, 1].sum()), *shares))
    unlabelled = ~np.isin(np.arange(len(found["flagged"])), nearest)
    return Screening(
        method=inputs.method,
        sensitivity=inputs.sensitivity,
        training=typed(DetectorLog, read_json(inputs.log)),
        limits=typed(dict[str, Limits], read_json(inputs.folder / "limits.json")),
        outlined=_outlined(read_json(inputs.folder / "outlined.json")),
        rows=rows,
        fields=len(np.unique(labels["field"])),
        candidates=len(unlabelled),
        unlabelled=int(unlabelled.sum()),
        unlabelled_flagged=int(found["flagged"][unlabelled].sum()),
    )


def _outlined(counts: list[list[int]]) -> OutlinedNuclei | None:
    """From each field's matches, true nuclei and points."""
    if not counts:
        return None
    matched, nuclei, points = np.sum(counts, axis=0).tolist()
    return OutlinedNuclei(len(counts), nuclei, matched / nuclei, matched / max(points, 1))
